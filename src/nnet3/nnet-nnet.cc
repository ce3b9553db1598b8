// Nnet's structure: look-up, checks and editing. nnet-nnet-io.cc has its files.

#include "nnet3/nnet-nnet.h"

#include <algorithm>

#include "base/kaldi-error.h"
#include "nnet3/config-line.h"
#include "nnet3/nnet-graph.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

template <typename Item>
int32 IndexOf(const std::vector<Item> &items, const std::string &name) {
  for (size_t i = 0; i < items.size(); ++i)
    if (items[i].name == name) return static_cast<int32>(i);
  return -1;
}

// The new index of each of `count` items, or -1 for those in `removed`.
std::vector<int32> Renumbering(int32 count, const std::vector<int32> &removed) {
  std::vector<int32> new_index(count, 0);
  for (const int32 item : removed) new_index.at(item) = -1;
  int32 next = 0;
  for (int32 &index : new_index)
    if (index == 0) index = next++;
  return new_index;
}

template <typename Item>
void KeepRenumbered(const std::vector<int32> &new_index,
                    std::vector<Item> *items) {
  std::vector<Item> kept;
  for (size_t i = 0; i < items->size(); ++i)
    if (new_index[i] >= 0) kept.push_back(std::move((*items)[i]));
  items->swap(kept);
}

void CheckNewNodeName(const Nnet &nnet, const std::string &name) {
  CheckName(name);
  if (nnet.GetNodeIndex(name) >= 0)
    KALDI_ERR << "There is already a node '" << name
              << "'; rename or remove it first.";
}

}  // namespace

std::vector<int32> NetworkNode::Sources() const {
  std::vector<int32> sources;
  if (kind == kInput) return sources;
  input.ForEachLeaf(
      [&](const Descriptor &leaf) { sources.push_back(leaf.node); });
  std::sort(sources.begin(), sources.end());
  sources.erase(std::unique(sources.begin(), sources.end()), sources.end());
  return sources;
}

Nnet::Nnet(const Nnet &other) : nodes_(other.nodes_) {
  for (const NamedComponent &named : other.components_)
    components_.push_back({named.name, named.component->Copy()});
}

int32 Nnet::GetNodeIndex(const std::string &name) const {
  return IndexOf(nodes_, name);
}

int32 Nnet::GetComponentIndex(const std::string &name) const {
  return IndexOf(components_, name);
}

int32 Nnet::NodeDim(int32 node) const {
  const NetworkNode &n = nodes_[node];
  if (n.kind == NetworkNode::kComponent)
    return GetComponent(n.component)->OutputDim();
  if (n.kind == NetworkNode::kOutput) return DescriptorDim(n.input);
  return n.dim;
}

int32 Nnet::DescriptorDim(const Descriptor &descriptor) const {
  return descriptor.Dim([this](int32 source) {
    if (IsOutputNode(source))
      KALDI_ERR << "It reads the output node '" << GetNodeName(source)
                << "'; read that node's input instead.";
    return NodeDim(source);
  });
}

int32 Nnet::InputDim(const std::string &name) const {
  const int32 node = GetNodeIndex(name);
  return node >= 0 && IsInputNode(node) ? NodeDim(node) : -1;
}

int32 Nnet::OutputDim(const std::string &name) const {
  const int32 node = GetNodeIndex(name);
  return node >= 0 && IsOutputNode(node) ? NodeDim(node) : -1;
}

std::vector<DescriptorPart> Nnet::FlatInput(int32 node) const {
  if (IsInputNode(node)) return {};
  try {
    return FlattenDescriptor(nodes_[node].input,
                             [this](int32 source) { return NodeDim(source); });
  } catch (...) {
    RethrowWithContext("Node '" + GetNodeName(node) + "'");
  }
}

int32 Nnet::Modulus() const {
  int32 modulus = 1;
  for (const NetworkNode &node : nodes_)
    modulus = CombineModuli(modulus, node.input.Modulus());
  return modulus;
}

void Nnet::CheckNode(int32 node) const {
  const NetworkNode &n = nodes_[node];
  if (n.kind == NetworkNode::kInput) return;
  const int32 input_dim = DescriptorDim(n.input);
  if (n.kind == NetworkNode::kComponent &&
      GetComponent(n.component)->InputDim() >= 0 &&
      input_dim != GetComponent(n.component)->InputDim())
    KALDI_ERR << "Its input has dimension " << input_dim
              << " but the component '" << GetComponentName(n.component)
              << "' takes " << GetComponent(n.component)->InputDim() << ".";
  if (n.kind != NetworkNode::kDimRange) return;
  if (nodes_[n.input.node].kind == NetworkNode::kDimRange)
    KALDI_ERR << "A dim-range node must read an input or a component node.";
  if (n.dim_offset < 0 || n.dim_offset > input_dim - n.dim)
    KALDI_ERR << "dim-offset=" << n.dim_offset << " and dim=" << n.dim
              << " do not lie within the " << input_dim
              << " columns of its input.";
}

void Nnet::Check() const {
  bool has_input = false, has_output = false;
  for (int32 node = 0; node < NumNodes(); ++node) {
    has_input |= IsInputNode(node);
    has_output |= IsOutputNode(node);
    try {
      CheckNode(node);
    } catch (...) {
      RethrowWithContext("Node '" + GetNodeName(node) + "'");
    }
  }
  if (!has_input || !has_output)
    KALDI_ERR << "A network needs at least one input-node and one output-node.";
  for (const NamedComponent &named : components_) {
    try {
      named.component->Check();
    } catch (...) {
      RethrowWithContext("Component '" + named.name + "'");
    }
  }
  CheckCycles(*this);
}

void Nnet::SetNodeName(int32 node, const std::string &name) {
  if (name != GetNodeName(node)) CheckNewNodeName(*this, name);
  nodes_[node].name = name;
}

void Nnet::InsertNode(int32 position, NetworkNode node) {
  CheckNewNodeName(*this, node.name);
  nodes_.insert(nodes_.begin() + position, std::move(node));
  for (NetworkNode &reader : nodes_) {
    reader.input.EditLeaves([&](Descriptor *leaf) {
      if (leaf->node >= position) ++leaf->node;
    });
  }
}

int32 Nnet::SetComponent(const std::string &name,
                         std::unique_ptr<Component> component) {
  CheckName(name);
  int32 index = GetComponentIndex(name);
  if (index < 0) {
    index = NumComponents();
    components_.push_back({name, nullptr});
  }
  components_[index].component = std::move(component);
  return index;
}

void Nnet::RemoveNodes(const std::vector<int32> &nodes) {
  const std::vector<int32> new_index = Renumbering(NumNodes(), nodes);
  for (int32 node = 0; node < NumNodes(); ++node) {
    for (const int32 source : nodes_[node].Sources())
      if (new_index[node] >= 0 && new_index[source] < 0)
        KALDI_ERR << "Cannot remove the node '" << GetNodeName(source)
                  << "', which '" << GetNodeName(node) << "' reads.";
  }
  KeepRenumbered(new_index, &nodes_);
  for (NetworkNode &node : nodes_) {
    if (node.kind != NetworkNode::kInput)
      node.input.EditLeaves(
          [&](Descriptor *leaf) { leaf->node = new_index[leaf->node]; });
  }
}

void Nnet::RemoveComponents(const std::vector<int32> &components) {
  const std::vector<int32> new_index = Renumbering(NumComponents(), components);
  for (const NetworkNode &node : nodes_) {
    if (node.kind == NetworkNode::kComponent && new_index[node.component] < 0)
      KALDI_ERR << "Cannot remove the component '"
                << GetComponentName(node.component) << "', which the node '"
                << node.name << "' applies.";
  }
  KeepRenumbered(new_index, &components_);
  for (NetworkNode &node : nodes_)
    if (node.kind == NetworkNode::kComponent)
      node.component = new_index[node.component];
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
