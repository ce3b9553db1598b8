#include "nnet3plan/time-demand.h"

#include <algorithm>

#include "base/kaldi-error.h"
#include "nnet3/nnet-graph.h"
#include "nnet3/nnet-updatable-component.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

void Append(const Times &more, Times *times) {
  times->insert(times->end(), more.begin(), more.end());
}

Times Without(const Times &times, const Times &excluded) {
  Times rest;
  std::set_difference(times.begin(), times.end(), excluded.begin(),
                      excluded.end(), std::back_inserter(rest));
  return rest;
}

Times Shifted(const Times &times, const Times &offsets) {
  Times shifted;
  for (const int32 offset : offsets)
    for (const int32 t : times) shifted.push_back(t + offset);
  SortAndUniq(&shifted);
  return shifted;
}

void Describe(const Nnet &nnet, int32 index, TimeDemand::Node *node) {
  node->parts = nnet.FlatInput(index);
  if (nnet.GetNode(index).kind != NetworkNode::kComponent) return;
  const Component &component =
      *nnet.GetComponent(nnet.GetNode(index).component);
  node->offsets = node->required_offsets = component.RequiredTimeOffsets();
  if (const auto *convolution = component.As<TimeHeightConvolutionComponent>())
    node->offsets = convolution->AllTimeOffsets();
}

}  // namespace

void SortAndUniq(Times *times) {
  std::sort(times->begin(), times->end());
  times->erase(std::unique(times->begin(), times->end()), times->end());
}

bool Contains(const Times &times, int32 t) {
  return std::binary_search(times.begin(), times.end(), t);
}

TimeDemand::TimeDemand(const Nnet &nnet, const PlanRequest &request)
    : nodes_(nnet.NumNodes()) {
  for (const Port &port : request.inputs)
    Append(port.times, &nodes_[port.node].given);
  for (const Port &port : request.outputs) {
    Append(port.times, &nodes_[port.node].wanted);
    Append(port.times, &nodes_[port.node].computed);
  }
  FindWanted(nnet);
  FindAvailable(nnet);
  for (const Port &port : request.outputs)
    for (const int32 t : Without(port.times, nodes_[port.node].available))
      ReportMissing(nnet, port.node, t);
  FindComputed();
}

bool TimeDemand::Exists(const DescriptorTerm &term, int32 t) const {
  return Contains(nodes_[term.node].available, term.time.Apply(t));
}

bool TimeDemand::InputExists(const Node &node, int32 t) const {
  for (const DescriptorPart &part : node.parts)
    for (const DescriptorTerm &term : part.terms)
      if (!term.optional && !Exists(term, t)) return false;
  return true;
}

Times TimeDemand::InputTimes(int32 node) const {
  Times times;
  for (const int32 t : Shifted(nodes_[node].computed, nodes_[node].offsets))
    if (InputExists(nodes_[node], t)) times.push_back(t);
  return times;
}

void TimeDemand::FindWanted(const Nnet &nnet) {
  const std::vector<std::vector<int32>> groups = NodeGroupsInOrder(nnet);
  for (auto group = groups.rbegin(); group != groups.rend(); ++group) {
    for (const int32 index : *group) {
      Node &node = nodes_[index];
      SortAndUniq(&node.given);
      SortAndUniq(&node.wanted);
      if (node.wanted.empty()) continue;
      order_.push_back(index);
      if (nnet.IsInputNode(index)) continue;
      if (group->size() > 1 || Contains(nnet.GetNode(index).Sources(), index))
        KALDI_ERR << "Node '" << nnet.GetNodeName(index)
                  << "' depends on its own output. Recurrent networks are not "
                     "supported; use a TDNN or CNN model.";
      Describe(nnet, index, &node);
      for (const int32 t :
           Shifted(Without(node.wanted, node.given), node.offsets))
        for (const DescriptorPart &part : node.parts)
          for (const DescriptorTerm &term : part.terms)
            nodes_[term.node].wanted.push_back(term.time.Apply(t));
    }
  }
  std::reverse(order_.begin(), order_.end());
}

void TimeDemand::FindAvailable(const Nnet &nnet) {
  for (const int32 index : order_) {
    Node &node = nodes_[index];
    for (const int32 t : node.wanted) {
      bool computable = !nnet.IsInputNode(index);
      for (const int32 offset : node.required_offsets)
        computable = computable && InputExists(node, t + offset);
      if (computable || Contains(node.given, t)) node.available.push_back(t);
    }
  }
}

void TimeDemand::FindComputed() {
  for (auto index = order_.rbegin(); index != order_.rend(); ++index) {
    Node &node = nodes_[*index];
    SortAndUniq(&node.computed);
    node.computed = Without(node.computed, node.given);
    for (const int32 t : InputTimes(*index))
      for (const DescriptorPart &part : node.parts)
        for (const DescriptorTerm &term : part.terms)
          if (Exists(term, t))
            nodes_[term.node].computed.push_back(term.time.Apply(t));
  }
}

// Follows a chain of missing values down to an input.
void TimeDemand::ReportMissing(const Nnet &nnet, int32 output,
                               int32 time) const {
  int32 index = output, t = time;
  while (!nnet.IsInputNode(index)) {
    const Node &node = nodes_[index];
    const int32 node_time = t;
    for (const int32 offset : node.required_offsets)
      for (const DescriptorPart &part : node.parts)
        for (const DescriptorTerm &term : part.terms)
          if (!term.optional && !Exists(term, node_time + offset)) {
            index = term.node;
            t = term.time.Apply(node_time + offset);
          }
  }
  const Times &given = nodes_[index].given;
  KALDI_ERR << "Frame " << time << " of '" << nnet.GetNodeName(output)
            << "' needs frame " << t << " of '" << nnet.GetNodeName(index)
            << "', which "
            << (given.empty() ? "is not supplied at all"
                              : "is supplied for frames " +
                                    std::to_string(given.front()) + " to " +
                                    std::to_string(given.back()))
            << ". Supply every input, with the context that nnet3-info shows.";
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
