#include "nnet3/nnet-descriptor.h"

#include <numeric>
#include <sstream>

#include "base/kaldi-error.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

const char *NameOf(Descriptor::Op op) {
  switch (op) {
    case Descriptor::kNode:
      return "Scale";
    case Descriptor::kConst:
      return "Const";
    case Descriptor::kAppend:
      return "Append";
    case Descriptor::kSum:
      return "Sum";
    case Descriptor::kFailover:
      return "Failover";
    case Descriptor::kIfDefined:
      return "IfDefined";
    case Descriptor::kSwitch:
      return "Switch";
    case Descriptor::kOffset:
      return "Offset";
    case Descriptor::kRound:
      return "Round";
    case Descriptor::kReplaceT:
    case Descriptor::kReplaceX:
      return "ReplaceIndex";
  }
  return "";
}

// Adds `d` to `part`. `term` holds what the operations around `d` have settled.
void Flatten(const Descriptor &d, DescriptorTerm term, DescriptorPart *part) {
  if (d.op == Descriptor::kReplaceX || d.x != 0)
    KALDI_ERR << NameOf(d.op)
              << " on the x index cannot be computed; use only the time index.";
  switch (d.op) {
    case Descriptor::kNode:
      term.node = d.node;
      term.scale = d.value;
      part->terms.push_back(term);
      break;
    case Descriptor::kConst:
      part->constant += d.value;
      break;
    case Descriptor::kSum:
      if (term.optional)
        KALDI_ERR << "IfDefined around a Sum cannot be computed; put it around "
                     "each term.";
      break;
    case Descriptor::kIfDefined:
      term.optional = true;
      break;
    case Descriptor::kOffset:
      term.time.steps.push_back({TimeMap::Step::kOffset, d.t});
      break;
    case Descriptor::kRound:
      term.time.steps.push_back({TimeMap::Step::kRound, d.t});
      break;
    case Descriptor::kReplaceT:
      term.time.steps.push_back({TimeMap::Step::kReplace, d.t});
      break;
    default:
      KALDI_ERR
          << "The descriptor " << NameOf(d.op)
          << " cannot be computed; docs/supported.md lists those that can.";
  }
  for (const Descriptor &arg : d.args) Flatten(arg, term, part);
}

}  // namespace

std::string Descriptor::ToString(
    const std::function<std::string(int32)> &node_name) const {
  if (op == kNode && value == 1.0f) return node_name(node);
  std::ostringstream os;
  os << NameOf(op) << '(';
  for (size_t i = 0; i < args.size(); ++i)
    os << (i == 0 ? "" : ", ") << args[i].ToString(node_name);
  if (op == kNode) os << value << ", " << node_name(node);
  if (op == kConst) os << value << ", " << dim;
  if (op == kOffset || op == kRound) os << ", " << t;
  if (op == kOffset && x != 0) os << ", " << x;
  if (op == kReplaceT) os << ", t, " << t;
  if (op == kReplaceX) os << ", x, " << x;
  os << ')';
  return os.str();
}

int32 Descriptor::Dim(const std::function<int32(int32)> &node_dim) const {
  if (op == kNode) return node_dim(node);
  if (op == kConst) return dim;
  int32 result = args.at(0).Dim(node_dim);
  for (size_t i = 1; i < args.size(); ++i) {
    const int32 next = args[i].Dim(node_dim);
    if (op == kAppend)
      result += next;
    else if (next != result)
      KALDI_ERR << "The arguments of " << NameOf(op)
                << " have different dimensions, " << result << " and " << next
                << ".";
    if (result > kMaxDim)
      KALDI_ERR << "Append yields more than " << kMaxDim << " columns.";
  }
  return result;
}

int32 Descriptor::Modulus() const {
  int32 modulus = op == kRound    ? t
                  : op == kSwitch ? static_cast<int32>(args.size())
                                  : 1;
  for (const Descriptor &arg : args)
    modulus = CombineModuli(modulus, arg.Modulus());
  return modulus;
}

void Descriptor::ForEachLeaf(
    const std::function<void(const Descriptor &)> &visit) const {
  if (op == kNode) visit(*this);
  for (const Descriptor &arg : args) arg.ForEachLeaf(visit);
}

void Descriptor::EditLeaves(const std::function<void(Descriptor *)> &edit) {
  if (op == kNode) return edit(this);
  for (Descriptor &arg : args) arg.EditLeaves(edit);
}

int32 CombineModuli(int32 a, int32 b) {
  const int64 modulus = std::lcm<int64, int64>(a, b);
  if (modulus > kMaxTimeOffset)
    KALDI_ERR << "Round and Switch repeat only after more than "
              << kMaxTimeOffset << " frames; use periods with common factors.";
  return static_cast<int32>(modulus);
}

std::vector<DescriptorPart> FlattenDescriptor(
    const Descriptor &descriptor, const std::function<int32(int32)> &node_dim) {
  std::vector<DescriptorPart> parts;
  const auto add_part = [&](const Descriptor &d) {
    parts.emplace_back().dim = d.Dim(node_dim);
    Flatten(d, DescriptorTerm(), &parts.back());
  };
  if (descriptor.op == Descriptor::kAppend) {
    for (const Descriptor &arg : descriptor.args) add_part(arg);
  } else {
    add_part(descriptor);
  }
  return parts;
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
