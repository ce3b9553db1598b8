// Descriptor::Parse() of nnet-descriptor.h. Each operation is put in normal
// form as it is read, given arguments that already are.

#include <cmath>
#include <cstdlib>

#include "base/kaldi-error.h"
#include "nnet3/nnet-descriptor.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

// What an expression appends; none of these holds an Append.
using Parts = std::vector<Descriptor>;

// Bounds the recursion over a tree, here and in whatever uses it.
constexpr int kMaxDepth = 500;

Descriptor Operation(Descriptor::Op op, std::vector<Descriptor> args = {}) {
  Descriptor result;
  result.op = op;
  result.args = std::move(args);
  return result;
}

bool Combines(const Descriptor &d) {
  return d.op == Descriptor::kSum || d.op == Descriptor::kFailover ||
         d.op == Descriptor::kIfDefined || d.op == Descriptor::kConst;
}

void ApplyScale(float scale, Descriptor *d) {
  if (d->args.empty()) d->value *= scale;
  for (Descriptor &arg : d->args) ApplyScale(scale, &arg);
}

// Wraps `d` in `step`, an operation on indexes, below any sums.
void ApplyIndexStep(Descriptor step, Descriptor *d) {
  if (Combines(*d)) {
    for (Descriptor &arg : d->args) ApplyIndexStep(step, &arg);
    return;
  }
  Descriptor inner = std::move(*d);
  if (step.op == Descriptor::kOffset && inner.op == Descriptor::kOffset) {
    step.t += inner.t;
    step.x += inner.x;
    inner = Descriptor(std::move(inner.args[0]));
  }
  if (std::abs(step.t) > kMaxTimeOffset || std::abs(step.x) > kMaxTimeOffset)
    KALDI_ERR << "Offsets add up to more than " << kMaxTimeOffset << ".";
  if (step.op == Descriptor::kOffset && step.t == 0 && step.x == 0) {
    *d = std::move(inner);
  } else {
    step.args.push_back(std::move(inner));
    *d = std::move(step);
  }
}

// One part of Sum, Failover, IfDefined or Switch.
Descriptor Combine(Descriptor::Op op, std::vector<Descriptor> args) {
  if (op == Descriptor::kSwitch) {
    for (const Descriptor &arg : args)
      if (Combines(arg))
        KALDI_ERR << "Switch cannot hold Sum, Failover, IfDefined or Const.";
  }
  if (op != Descriptor::kSum) return Operation(op, std::move(args));
  Descriptor sum = std::move(args.back());
  for (size_t i = args.size() - 1; i-- > 0;) {
    Descriptor outer = Operation(op);
    outer.args.push_back(std::move(args[i]));
    outer.args.push_back(std::move(sum));
    sum = std::move(outer);
  }
  return sum;
}

class Parser {
 public:
  Parser(std::string_view text,
         const std::function<int32(const std::string &)> &node_index)
      : rest_(text), node_index_(node_index) {}

  Descriptor Whole() {
    Parts parts = Expression(0);
    if (!Trim(rest_).empty()) Fail("the end of the descriptor");
    return parts.size() == 1 ? std::move(parts[0])
                             : Operation(Descriptor::kAppend, std::move(parts));
  }

 private:
  Parts Expression(int depth) {
    if (depth > kMaxDepth) KALDI_ERR << "The descriptor is nested too deeply.";
    const std::string word = Word("a node or an operation");
    if (!Accept('(')) {
      Parts leaf(1);
      leaf[0].node = node_index_(word);
      return leaf;
    }
    Parts parts = Call(word, depth + 1);
    Expect(')');
    return parts;
  }

  // What lies between the brackets of `name`.
  Parts Call(const std::string &name, int depth) {
    if (name == "Append") return Append(depth);
    if (name == "Scale") return Scale(depth);
    if (name == "Const") return Const();
    if (name == "Sum") return PartByPart(Descriptor::kSum, name, 0, depth);
    if (name == "Switch")
      return PartByPart(Descriptor::kSwitch, name, 0, depth);
    if (name == "Failover")
      return PartByPart(Descriptor::kFailover, name, 2, depth);
    if (name == "IfDefined")
      return PartByPart(Descriptor::kIfDefined, name, 1, depth);
    if (name != "Offset" && name != "Round" && name != "ReplaceIndex")
      KALDI_ERR << "There is no descriptor operation '" << name << "'.";
    Parts parts = Expression(depth);
    Expect(',');
    const Descriptor step = IndexStep(name);
    for (Descriptor &part : parts) ApplyIndexStep(step, &part);
    return parts;
  }

  Parts Append(int depth) {
    Parts parts;
    do {
      for (Descriptor &part : Expression(depth))
        parts.push_back(std::move(part));
    } while (Accept(','));
    return parts;
  }

  Parts Scale(int depth) {
    const float scale = Real();
    Expect(',');
    Parts parts = Expression(depth);
    for (Descriptor &part : parts) ApplyScale(scale, &part);
    return parts;
  }

  Parts Const() {
    Parts constant(1, Operation(Descriptor::kConst));
    constant[0].value = Real();
    Expect(',');
    constant[0].dim = Integer(1, kMaxDim);
    return constant;
  }

  // An `arity` of 0 allows any number of arguments.
  Parts PartByPart(Descriptor::Op op, const std::string &name, size_t arity,
                   int depth) {
    std::vector<std::vector<Descriptor>> args_of_part;
    do {
      // Each argument of a Sum lies one level below the one before.
      Parts parts = Expression(op == Descriptor::kSum ? depth++ : depth);
      if (args_of_part.empty()) args_of_part.resize(parts.size());
      if (parts.size() != args_of_part.size())
        KALDI_ERR << "The arguments of " << name
                  << " must append equally many parts.";
      for (size_t i = 0; i < parts.size(); ++i)
        args_of_part[i].push_back(std::move(parts[i]));
    } while (Accept(','));
    if (arity != 0 && args_of_part[0].size() != arity)
      KALDI_ERR << name << " takes " << arity << " argument(s).";
    Parts result;
    for (std::vector<Descriptor> &args : args_of_part)
      result.push_back(Combine(op, std::move(args)));
    return result;
  }

  Descriptor IndexStep(const std::string &name) {
    Descriptor step;
    if (name == "Offset") {
      step.op = Descriptor::kOffset;
      step.t = Index();
      if (Accept(',')) step.x = Index();
    } else if (name == "Round") {
      step.op = Descriptor::kRound;
      step.t = Integer(1, kMaxTimeOffset);
    } else {
      const std::string index = Word("t or x");
      if (index != "t" && index != "x")
        KALDI_ERR << "ReplaceIndex replaces t or x, not '" << index << "'.";
      Expect(',');
      step.op = index == "t" ? Descriptor::kReplaceT : Descriptor::kReplaceX;
      (index == "t" ? step.t : step.x) = Index();
    }
    return step;
  }

  int32 Index() { return Integer(-kMaxTimeOffset, kMaxTimeOffset); }

  int32 Integer(int32 low, int32 high) {
    const std::string word = Word("an integer");
    int32 value = 0;
    if (!ParseNumber(word, &value) || value < low || value > high)
      KALDI_ERR << "Expected an integer from " << low << " to " << high
                << " but found '" << word << "'.";
    return value;
  }

  float Real() {
    const std::string word = Word("a number");
    float value = 0.0f;
    if (!ParseNumber(word, &value) || !std::isfinite(value))
      KALDI_ERR << "Expected a number but found '" << word << "'.";
    return value;
  }

  std::string Word(const char *expected) {
    rest_ = Trim(rest_);
    const std::string word(rest_.substr(0, rest_.find_first_of(" \t(),")));
    if (word.empty()) Fail(expected);
    rest_.remove_prefix(word.size());
    return word;
  }

  bool Accept(char symbol) {
    rest_ = Trim(rest_);
    if (rest_.empty() || rest_[0] != symbol) return false;
    rest_.remove_prefix(1);
    return true;
  }

  void Expect(char symbol) {
    if (!Accept(symbol)) Fail(std::string{'\'', symbol, '\''});
  }

  [[noreturn]] void Fail(const std::string &expected) const {
    if (rest_.empty())
      KALDI_ERR << "The descriptor ends where " << expected
                << " should follow.";
    KALDI_ERR << "Expected " << expected << " at '" << rest_.substr(0, 30)
              << "'.";
  }

  std::string_view rest_;
  const std::function<int32(const std::string &)> &node_index_;
};

}  // namespace

Descriptor Descriptor::Parse(
    const std::string &text,
    const std::function<int32(const std::string &)> &node_index) {
  return Parser(text, node_index).Whole();
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
