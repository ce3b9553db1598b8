#include "nnet3plan/time-demand.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/kaldi-error.h"
#include "nnet3/nnet-graph.h"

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
  if (nnet.GetNode(index).kind == NetworkNode::kComponent) {
    const Component &component =
        *nnet.GetComponent(nnet.GetNode(index).component);
    node->offsets = component.AllTimeOffsets();
    node->required_offsets = component.RequiredTimeOffsets();
    node->pooling = component.PooledTimes();
    if (const auto &window = node->pooling)
      node->offsets = EvenTimes(
          window->first, (window->last - window->first) / window->step + 1,
          window->step);
  }
  if (!node->offsets.empty()) node->parts = nnet.FlatInput(index);
}

// Times outside this range cannot be computed from the request's inputs,
// however far the network's offsets reach.
std::pair<int32, int32> Horizon(const Nnet &nnet, const PlanRequest &request) {
  int32 first = 0, last = 0;
  for (const std::vector<Port> *ports : {&request.inputs, &request.outputs}) {
    for (const Port &port : *ports) {
      if (port.times.empty()) continue;
      first = std::min(first, port.times.front());
      last = std::max(last, port.times.back());
    }
  }
  int32 reach = 0;
  for (int32 index = 0; index < nnet.NumNodes(); ++index) {
    TimeDemand::Node node;
    if (!nnet.IsInputNode(index)) Describe(nnet, index, &node);
    int32 farthest = 0;
    for (const DescriptorPart &part : node.parts)
      for (const DescriptorTerm &term : part.terms)
        for (const int32 offset : node.offsets)
          farthest = std::max(farthest, std::abs(term.time.Apply(offset)));
    reach += farthest;
  }
  return {first - reach, last + reach};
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
  FindWanted(nnet, request);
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

bool TimeDemand::IsComputable(const Node &node, int32 t) const {
  const auto exists = [&](int32 offset) {
    return InputExists(node, t + offset);
  };
  if (!node.pooling)
    return std::all_of(node.required_offsets.begin(),
                       node.required_offsets.end(), exists);
  return t % node.pooling->period == 0 &&
         std::any_of(node.offsets.begin(), node.offsets.end(), exists);
}

Times TimeDemand::InputTimes(int32 node, const Times &times) const {
  Times readable;
  for (const int32 t : Shifted(times, nodes_[node].offsets))
    if (InputExists(nodes_[node], t)) readable.push_back(t);
  return readable;
}

template <typename Pass>
void TimeDemand::Spread(const Group &group, Times Node::*field, Pass pass) {
  std::vector<std::set<int32>> passed(group.nodes.size());
  for (bool any = true; std::exchange(any, false);) {
    for (size_t i = 0; i < passed.size(); ++i) {
      Times fresh;
      for (const int32 t : std::exchange(nodes_[group.nodes[i]].*field, {}))
        if (passed[i].insert(t).second) fresh.push_back(t);
      if (fresh.empty()) continue;
      SortAndUniq(&fresh);
      pass(group.nodes[i], Without(fresh, nodes_[group.nodes[i]].given));
      any = true;
    }
  }
  for (size_t i = 0; i < passed.size(); ++i)
    (nodes_[group.nodes[i]].*field).assign(passed[i].begin(), passed[i].end());
}

void TimeDemand::FindWanted(const Nnet &nnet, const PlanRequest &request) {
  const std::vector<std::vector<int32>> members = NodeGroupsInOrder(nnet);
  for (auto next = members.rbegin(); next != members.rend(); ++next) {
    Group group{*next, next->size() > 1};
    if (std::all_of(next->begin(), next->end(), [this](int32 index) {
          return nodes_[index].wanted.empty();
        }))
      continue;
    for (const int32 index : group.nodes) {
      SortAndUniq(&nodes_[index].given);
      if (nnet.IsInputNode(index)) continue;
      Describe(nnet, index, &nodes_[index]);
      group.is_recurrent |= !nodes_[index].parts.empty() &&
                            Contains(nnet.GetNode(index).Sources(), index);
    }
    const auto horizon = group.is_recurrent ? Horizon(nnet, request)
                                            : std::pair(INT32_MIN, INT32_MAX);
    Spread(group, &Node::wanted, [&](int32 index, const Times &times) {
      for (const int32 t : Shifted(times, nodes_[index].offsets)) {
        if (t < horizon.first || t > horizon.second) continue;
        for (const DescriptorPart &part : nodes_[index].parts)
          for (const DescriptorTerm &term : part.terms)
            nodes_[term.node].wanted.push_back(term.time.Apply(t));
      }
    });
    groups_.push_back(std::move(group));
  }
  std::reverse(groups_.begin(), groups_.end());
  for (const Group &group : groups_)
    for (const int32 index : group.nodes)
      if (!nodes_[index].wanted.empty()) order_.push_back(index);
}

void TimeDemand::FindAvailable(const Nnet &nnet) {
  for (const Group &group : groups_) {
    // What a recurrence requires has no cycles, so a few passes settle it.
    for (bool grew = true; std::exchange(grew, false);) {
      for (const int32 index : group.nodes) {
        Node &node = nodes_[index];
        Times available;
        for (const int32 t : node.wanted)
          if (Contains(node.given, t) ||
              (!nnet.IsInputNode(index) && IsComputable(node, t)))
            available.push_back(t);
        grew |= group.is_recurrent && available.size() > node.available.size();
        node.available = std::move(available);
      }
    }
  }
}

void TimeDemand::FindComputed() {
  for (auto group = groups_.rbegin(); group != groups_.rend(); ++group) {
    Spread(*group, &Node::computed, [this](int32 index, const Times &times) {
      for (const int32 t : InputTimes(index, times))
        for (const DescriptorPart &part : nodes_[index].parts)
          for (const DescriptorTerm &term : part.terms)
            if (Exists(term, t))
              nodes_[term.node].computed.push_back(term.time.Apply(t));
    });
    for (const int32 index : group->nodes)
      nodes_[index].computed =
          Without(nodes_[index].computed, nodes_[index].given);
  }
}

// In waves: each has all the values whose inputs the earlier waves gave.
std::vector<Port> TimeDemand::Schedule(const Nnet &nnet,
                                       const Group &group) const {
  using Value = std::pair<int32, int32>;  // a node and a time
  std::map<Value, int32> num_awaited;
  std::map<Value, std::vector<Value>> readers;
  for (const int32 index : group.nodes)
    for (const int32 t : nodes_[index].computed) num_awaited[{index, t}] = 0;
  std::vector<Value> wave;
  for (auto &[value, count] : num_awaited) {
    for (const int32 t : InputTimes(value.first, {value.second})) {
      for (const DescriptorPart &part : nodes_[value.first].parts) {
        for (const DescriptorTerm &term : part.terms) {
          const Value source{term.node, term.time.Apply(t)};
          if (num_awaited.count(source) == 0) continue;
          readers[source].push_back(value);
          ++count;
        }
      }
    }
    if (count == 0) wave.push_back(value);
  }
  std::vector<Port> schedule;
  while (!wave.empty()) {
    std::sort(wave.begin(), wave.end());
    const size_t first_of_wave = schedule.size();
    for (const Value &value : std::exchange(wave, {})) {
      if (schedule.size() == first_of_wave ||
          schedule.back().node != value.first)
        schedule.push_back({value.first, {}});
      schedule.back().times.push_back(value.second);
      for (const Value &reader : readers[value])
        if (--num_awaited[reader] == 0) wave.push_back(reader);
    }
  }
  for (const auto &[value, count] : num_awaited)
    if (count > 0)
      KALDI_ERR
          << "Frame " << value.second << " of '"
          << nnet.GetNodeName(value.first)
          << "' depends on itself; give a recurrence offsets in one direction.";
  return schedule;
}

// Follows a chain of missing values down to an input.
void TimeDemand::ReportMissing(const Nnet &nnet, int32 output,
                               int32 time) const {
  int32 index = output, t = time;
  while (!nnet.IsInputNode(index)) {
    const Node &node = nodes_[index];
    const int32 node_time = t;
    const int32 asking = index;
    for (const int32 offset : node.required_offsets)
      for (const DescriptorPart &part : node.parts)
        for (const DescriptorTerm &term : part.terms)
          if (!term.optional && !Exists(term, node_time + offset)) {
            index = term.node;
            t = term.time.Apply(node_time + offset);
          }
    if (index == asking && t == node_time)
      KALDI_ERR << "Node '" << nnet.GetNodeName(index) << "' has no frame " << t
                << "; read it through Round() with its period.";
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
