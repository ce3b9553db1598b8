// A network: a graph of named nodes, and the named components that they apply.

#pragma once

#include <iosfwd>
#include <memory>
#include <string>
#include <vector>

#include "nnet3/nnet-component-itf.h"
#include "nnet3/nnet-descriptor.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

enum ObjectiveType { kLinear, kQuadratic };

struct NetworkNode {
  enum Kind { kInput, kComponent, kDimRange, kOutput };

  Kind kind = kInput;
  std::string name;
  // What the node reads. For kDimRange it is one plain node; kInput has none.
  Descriptor input;
  int32 component = -1;               // kComponent; nodes may share one
  int32 dim = 0;                      // kInput and kDimRange
  int32 dim_offset = 0;               // kDimRange
  ObjectiveType objective = kLinear;  // kOutput

  // The nodes that this one reads, sorted and distinct.
  std::vector<int32> Sources() const;
};

class Nnet {
 public:
  Nnet() = default;
  Nnet(const Nnet &other);
  Nnet(Nnet &&) = default;
  Nnet &operator=(const Nnet &other) { return *this = Nnet(other); }
  Nnet &operator=(Nnet &&) = default;

  // Adds the nodes and components of a config file; they replace those of the
  // same name. `seed` determines the initial parameters.
  void ReadConfig(std::istream &config, uint64 seed = 0);
  // The format of .raw files. ReadNnet() in nnet3am/am-nnet-simple.h also takes
  // a .mdl.
  void Read(std::istream &is, bool binary);
  void Write(std::ostream &os, bool binary) const;
  // Throws on mismatched dimensions, and on a cycle that cannot be computed.
  void Check() const;
  // In the format that recipe scripts parse.
  std::string Info() const;

  // Nodes are in config order, which need not be the order of computation.
  int32 NumNodes() const { return static_cast<int32>(nodes_.size()); }
  const NetworkNode &GetNode(int32 node) const { return nodes_[node]; }
  const std::string &GetNodeName(int32 node) const { return nodes_[node].name; }
  // -1 if there is none.
  int32 GetNodeIndex(const std::string &name) const;
  bool IsInputNode(int32 node) const {
    return nodes_[node].kind == NetworkNode::kInput;
  }
  bool IsOutputNode(int32 node) const {
    return nodes_[node].kind == NetworkNode::kOutput;
  }
  // The number of columns that the node produces.
  int32 NodeDim(int32 node) const;
  // -1 if there is no input, or output, of that name.
  int32 InputDim(const std::string &name) const;
  int32 OutputDim(const std::string &name) const;
  // FlattenDescriptor() of the node's input; errors name the node.
  std::vector<DescriptorPart> FlatInput(int32 node) const;
  // The shift in time after which the network's structure repeats itself.
  int32 Modulus() const;

  int32 NumComponents() const { return static_cast<int32>(components_.size()); }
  const Component *GetComponent(int32 c) const {
    return components_[c].component.get();
  }
  Component *GetComponent(int32 c) { return components_[c].component.get(); }
  const std::string &GetComponentName(int32 c) const {
    return components_[c].name;
  }
  // -1 if there is none.
  int32 GetComponentIndex(const std::string &name) const;

  // Editing. Call Check() when done.
  NetworkNode *MutableNode(int32 node) { return &nodes_[node]; }
  void SetNodeName(int32 node, const std::string &name);
  // Renumbers the nodes from `position` on, also in the new node's input.
  void InsertNode(int32 position, NetworkNode node);
  // Replaces the component of this name, or adds one. Returns its index.
  int32 SetComponent(const std::string &name,
                     std::unique_ptr<Component> component);
  // These renumber the rest, and throw if what is removed is still in use.
  void RemoveNodes(const std::vector<int32> &nodes);
  void RemoveComponents(const std::vector<int32> &components);

 private:
  struct NamedComponent {
    std::string name;
    std::unique_ptr<Component> component;
  };

  std::string NodeConfigLine(int32 node, bool with_dims) const;
  void AddNodes(std::vector<ConfigLine> *lines);
  int32 DescriptorDim(const Descriptor &descriptor) const;
  void CheckNode(int32 node) const;

  std::vector<NetworkNode> nodes_;
  std::vector<NamedComponent> components_;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
