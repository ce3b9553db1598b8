// Nnet's config files, model files and Info().

#include <set>
#include <sstream>
#include <utility>

#include "base/io-funcs.h"
#include "base/random.h"
#include "nnet3/config-line.h"
#include "nnet3/nnet-graph.h"
#include "nnet3/nnet-nnet.h"
#include "nnet3/nnet-utils.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

// Calls `action` on `line`; its errors quote the line.
void OnLine(const ConfigLine &line, const std::function<void()> &action) {
  try {
    action();
  } catch (...) {
    RethrowWithContext("In the line " + line.Quoted());
  }
}

// The line's name, which must not yet be in `names` and joins them.
std::string NewName(ConfigLine *line, std::set<std::string> *names) {
  auto name = line->Require<std::string>("name");
  CheckName(name);
  if (!names->insert(name).second)
    KALDI_ERR << "The name '" << name << "' is defined twice.";
  return name;
}

std::unique_ptr<Component> ComponentFromConfig(ConfigLine *line, Rng *rng) {
  std::unique_ptr<Component> component =
      Component::NewOfType(line->Require<std::string>("type"));
  component->InitFromConfig(line, rng);
  line->CheckAllUsed();
  component->Check();
  return component;
}

// Fills all but the name. Every node of `nnet` already has its name.
void ParseNode(const Nnet &nnet, ConfigLine *line, NetworkNode *node) {
  const auto node_index = [&](const std::string &name) {
    const int32 index = nnet.GetNodeIndex(name);
    if (index < 0) KALDI_ERR << "There is no node '" << name << "'.";
    return index;
  };
  const std::string &keyword = line->FirstToken();
  if (keyword == "input-node") {
    node->kind = NetworkNode::kInput;
    node->dim = line->RequireDim("dim");
  } else if (keyword == "dim-range-node") {
    node->kind = NetworkNode::kDimRange;
    node->input.node = node_index(line->Require<std::string>("input-node"));
    node->dim_offset = line->Require<int32>("dim-offset");
    node->dim = line->RequireDim("dim");
  } else if (keyword == "component-node") {
    node->kind = NetworkNode::kComponent;
    const auto component = line->Require<std::string>("component");
    node->component = nnet.GetComponentIndex(component);
    if (node->component < 0)
      KALDI_ERR << "There is no component '" << component << "'.";
    node->input =
        Descriptor::Parse(line->Require<std::string>("input"), node_index);
  } else if (keyword == "output-node") {
    node->kind = NetworkNode::kOutput;
    node->input =
        Descriptor::Parse(line->Require<std::string>("input"), node_index);
    const auto objective = line->GetOr<std::string>("objective", "linear");
    if (objective != "linear" && objective != "quadratic")
      KALDI_ERR << "objective must be linear or quadratic.";
    node->objective = objective == "linear" ? kLinear : kQuadratic;
  } else {
    KALDI_ERR << "A line starts with component, component-node, input-node, "
                 "output-node or dim-range-node. An xconfig file must first be "
                 "converted.";
  }
  line->CheckAllUsed();
}

// The lines after <Nnet3>, which are text even in a binary file.
std::vector<ConfigLine> ReadNodeLines(std::istream &is) {
  std::vector<ConfigLine> lines;
  std::string line;
  if (std::getline(is, line) && !Trim(line).empty())
    KALDI_ERR << "Expected a line break after <Nnet3>; the file is damaged.";
  while (std::getline(is, line) && !is.eof()) {
    if (Trim(line).empty()) return lines;
    lines.emplace_back(line);
  }
  KALDI_ERR << "The file ends within the list of nodes; it is truncated.";
}

void WarnAboutOrphans(const Nnet &nnet) {
  for (const int32 c : FindOrphanComponents(nnet))
    KALDI_WARN << "No node applies the component " << nnet.GetComponentName(c)
               << ".";
  for (const int32 node : FindOrphanNodes(nnet))
    KALDI_WARN << "No output depends on the node " << nnet.GetNodeName(node)
               << ".";
}

}  // namespace

// A node that is defined again moves to the place of its new line.
void Nnet::AddNodes(std::vector<ConfigLine> *lines) {
  std::set<std::string> names;
  std::vector<NetworkNode> added(lines->size());
  for (size_t i = 0; i < lines->size(); ++i)
    OnLine((*lines)[i], [&] { added[i].name = NewName(&(*lines)[i], &names); });

  std::vector<NetworkNode> old_nodes = std::exchange(nodes_, {});
  for (const NetworkNode &node : old_nodes)
    if (names.count(node.name) == 0) nodes_.push_back(node);
  const size_t num_kept = nodes_.size();
  nodes_.insert(nodes_.end(), added.begin(), added.end());

  for (size_t i = 0; i < num_kept; ++i) {
    if (nodes_[i].kind == NetworkNode::kInput) continue;
    nodes_[i].input.EditLeaves([&](Descriptor *leaf) {
      leaf->node = GetNodeIndex(old_nodes[leaf->node].name);
    });
  }
  for (size_t i = 0; i < lines->size(); ++i)
    OnLine((*lines)[i],
           [&] { ParseNode(*this, &(*lines)[i], &nodes_[num_kept + i]); });
}

void Nnet::ReadConfig(std::istream &config, uint64 seed) {
  Nnet result(*this);  // so that an error leaves *this as it was
  Rng rng(seed);
  std::set<std::string> component_names;
  std::vector<ConfigLine> node_lines;
  for (ConfigLine &line : ReadConfigLines(config)) {
    if (line.FirstToken() != "component") {
      node_lines.push_back(std::move(line));
      continue;
    }
    OnLine(line, [&] {
      const std::string name = NewName(&line, &component_names);
      result.SetComponent(name, ComponentFromConfig(&line, &rng));
    });
  }
  result.AddNodes(&node_lines);
  result.Check();
  WarnAboutOrphans(result);
  *this = std::move(result);
}

void Nnet::Read(std::istream &is, bool binary) {
  ExpectToken(is, binary, "<Nnet3>");
  std::vector<ConfigLine> node_lines = ReadNodeLines(is);
  Nnet result;
  ExpectToken(is, binary, "<NumComponents>");
  const int32 num_components = ReadCount(is, binary, "number of components");
  for (int32 c = 0; c < num_components; ++c) {
    ExpectToken(is, binary, "<ComponentName>");
    const std::string name = ReadToken(is, binary);
    try {
      if (result.SetComponent(name, Component::ReadNew(is, binary)) != c)
        KALDI_ERR << "The name is defined twice.";
    } catch (...) {
      RethrowWithContext("Component '" + name + "'");
    }
  }
  ExpectToken(is, binary, "</Nnet3>");
  result.AddNodes(&node_lines);
  result.Check();
  *this = std::move(result);
}

void Nnet::Write(std::ostream &os, bool binary) const {
  const char *const line_end = binary ? "" : "\n";
  WriteToken(os, binary, "<Nnet3>");
  os << '\n';
  for (int32 node = 0; node < NumNodes(); ++node)
    os << NodeConfigLine(node, /*with_dims=*/false) << '\n';
  os << '\n';
  WriteToken(os, binary, "<NumComponents>");
  WriteBasicType(os, binary, NumComponents());
  os << line_end;
  for (const NamedComponent &named : components_) {
    WriteToken(os, binary, "<ComponentName>");
    WriteToken(os, binary, named.name);
    named.component->Write(os, binary);
    os << line_end;
  }
  WriteToken(os, binary, "</Nnet3>");
}

std::string Nnet::NodeConfigLine(int32 node, bool with_dims) const {
  const NetworkNode &n = nodes_[node];
  const auto input = [&] {
    return n.input.ToString(
        [this](int32 source) { return GetNodeName(source); });
  };
  std::ostringstream os;
  switch (n.kind) {
    case NetworkNode::kInput:
      os << "input-node name=" << n.name << " dim=" << n.dim;
      break;
    case NetworkNode::kDimRange:
      os << "dim-range-node name=" << n.name << " input-node=" << input()
         << " dim-offset=" << n.dim_offset << " dim=" << n.dim;
      break;
    case NetworkNode::kComponent:
      os << "component-node name=" << n.name
         << " component=" << GetComponentName(n.component)
         << " input=" << input();
      if (with_dims)
        os << " input-dim=" << DescriptorDim(n.input)
           << " output-dim=" << NodeDim(node);
      break;
    case NetworkNode::kOutput:
      os << "output-node name=" << n.name << " input=" << input();
      if (with_dims) os << " dim=" << NodeDim(node);
      os << " objective=" << (n.objective == kLinear ? "linear" : "quadratic");
      break;
  }
  return os.str();
}

std::string Nnet::Info() const {
  std::ostringstream os;
  if (IsSimpleNnet(*this)) {
    const NnetContext context = ComputeNnetContext(*this);
    os << "left-context: " << context.left
       << "\nright-context: " << context.right << '\n';
  }
  os << "num-parameters: " << NumParameters(*this) << "\nmodulus: " << Modulus()
     << '\n';
  for (int32 node = 0; node < NumNodes(); ++node)
    os << NodeConfigLine(node, /*with_dims=*/true) << '\n';
  for (const NamedComponent &named : components_)
    os << "component name=" << named.name << " type=" << named.component->Info()
       << '\n';
  return os.str();
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
