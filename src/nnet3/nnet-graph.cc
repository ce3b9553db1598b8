#include "nnet3/nnet-graph.h"

#include <algorithm>

#include "base/kaldi-error.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

// For each node, the nodes that it has an edge to.
using Graph = std::vector<std::vector<int32>>;

// Appends the unvisited nodes that `root` reaches, each after its successors.
void VisitDepthFirst(const Graph &graph, int32 root, std::vector<bool> *visited,
                     std::vector<int32> *finished) {
  if ((*visited)[root]) return;
  (*visited)[root] = true;
  std::vector<std::pair<int32, size_t>> path = {{root, 0}};
  while (!path.empty()) {
    const int32 node = path.back().first;
    const size_t edge = path.back().second++;
    if (edge == graph[node].size()) {
      finished->push_back(node);
      path.pop_back();
    } else if (const int32 next = graph[node][edge]; !(*visited)[next]) {
      (*visited)[next] = true;
      path.emplace_back(next, 0);
    }
  }
}

// The strongly connected components, by Kosaraju's method, sources first.
Graph Groups(const Graph &sources) {
  const auto size = static_cast<int32>(sources.size());
  Graph readers(size);
  for (int32 node = 0; node < size; ++node)
    for (const int32 source : sources[node]) readers[source].push_back(node);
  std::vector<bool> visited(size);
  std::vector<int32> order;
  // Starting from the end keeps config order wherever that is valid.
  for (int32 node = size - 1; node >= 0; --node)
    VisitDepthFirst(readers, node, &visited, &order);
  visited.assign(size, false);
  Graph groups;
  for (auto node = order.rbegin(); node != order.rend(); ++node)
    if (!visited[*node])
      VisitDepthFirst(sources, *node, &visited, &groups.emplace_back());
  return groups;
}

// -1 if there is no cycle.
int32 NodeOnCycle(const Graph &sources) {
  for (const std::vector<int32> &group : Groups(sources)) {
    const std::vector<int32> &edges = sources[group[0]];
    if (group.size() > 1 ||
        std::count(edges.begin(), edges.end(), group[0]) > 0)
      return group[0];
  }
  return -1;
}

Graph SourceGraph(const Nnet &nnet) {
  Graph sources;
  for (int32 node = 0; node < nnet.NumNodes(); ++node)
    sources.push_back(nnet.GetNode(node).Sources());
  return sources;
}

// Collects the leaves that are below none of the operations in `barriers`.
void CollectSources(const Descriptor &d,
                    const std::vector<Descriptor::Op> &barriers,
                    std::vector<int32> *sources) {
  if (d.op == Descriptor::kNode) sources->push_back(d.node);
  if (std::count(barriers.begin(), barriers.end(), d.op) > 0) return;
  for (const Descriptor &arg : d.args) CollectSources(arg, barriers, sources);
}

bool HasFallback(const Descriptor &d) {
  return d.op == Descriptor::kIfDefined || d.op == Descriptor::kFailover ||
         std::any_of(d.args.begin(), d.args.end(), HasFallback);
}

std::vector<int32> RequiredTimeOffsets(const Nnet &nnet, int32 node) {
  const NetworkNode &n = nnet.GetNode(node);
  if (n.kind != NetworkNode::kComponent) return {0};
  return nnet.GetComponent(n.component)->RequiredTimeOffsets();
}

std::optional<TimeWindow> PooledTimes(const Nnet &nnet, int32 node) {
  const NetworkNode &n = nnet.GetNode(node);
  return n.kind == NetworkNode::kComponent
             ? nnet.GetComponent(n.component)->PooledTimes()
             : std::nullopt;
}

// The times at which each node can be computed when "input" is given from
// `first` for `length` frames.
class Computability {
 public:
  Computability(const Nnet &nnet, const Graph &groups, int32 first,
                int32 length)
      : nnet_(nnet),
        earliest_(-length),
        span_(first + 3 * length),
        known_(nnet.NumNodes()) {
    for (std::vector<bool> &times : known_) times.resize(span_);
    for (const std::vector<int32> &group : groups) {
      const int32 node = group[0];
      if (!nnet.IsInputNode(node)) {
        Settle(group);
      } else if (nnet.GetNodeName(node) == "input") {
        std::fill_n(known_[node].begin() + (first - earliest_), length, true);
      } else {
        known_[node].assign(span_, true);
      }
    }
  }

  bool Has(int32 node, int32 t) const {
    return t >= earliest_ && t - earliest_ < span_ &&
           known_[node][t - earliest_];
  }

 private:
  // Only a recurrence learns anything in a second pass.
  void Settle(const std::vector<int32> &group) {
    for (bool grew = true; grew;) {
      grew = false;
      for (const int32 node : group) grew |= Extend(node);
    }
  }

  bool Extend(int32 node) {
    const Descriptor &input = nnet_.GetNode(node).input;
    const std::vector<int32> offsets = RequiredTimeOffsets(nnet_, node);
    const std::optional<TimeWindow> window = PooledTimes(nnet_, node);
    bool grew = false;
    for (int32 i = 0; i < span_; ++i) {
      const auto exists = [&](int32 offset) {
        return Exists(input, earliest_ + i + offset, 0);
      };
      const auto pools_any = [&] {
        if ((earliest_ + i) % window->period != 0) return false;
        for (int32 offset =
                 std::max(window->first, -span_ / window->step * window->step);
             offset <= std::min(window->last, span_); offset += window->step)
          if (exists(offset)) return true;
        return false;
      };
      if (!known_[node][i] &&
          (window ? pools_any()
                  : std::all_of(offsets.begin(), offsets.end(), exists)))
        known_[node][i] = grew = true;
    }
    return grew;
  }

  bool Exists(const Descriptor &d, int32 t, int32 x) const {
    const auto exists = [&](const Descriptor &arg) {
      return Exists(arg, t, x);
    };
    switch (d.op) {
      case Descriptor::kNode:
        return x == 0 && Has(d.node, t);
      case Descriptor::kConst:
      case Descriptor::kIfDefined:
        return true;
      case Descriptor::kAppend:
      case Descriptor::kSum:
        return std::all_of(d.args.begin(), d.args.end(), exists);
      case Descriptor::kFailover:
        return std::any_of(d.args.begin(), d.args.end(), exists);
      case Descriptor::kSwitch: {
        const auto count = static_cast<int32>(d.args.size());
        return exists(d.args[t - DivideRoundingDown(t, count) * count]);
      }
      case Descriptor::kOffset:
        return Exists(d.args[0], t + d.t, x + d.x);
      case Descriptor::kRound:
        return Exists(d.args[0], DivideRoundingDown(t, d.t) * d.t, x);
      case Descriptor::kReplaceT:
        return Exists(d.args[0], d.t, x);
      case Descriptor::kReplaceX:
        return Exists(d.args[0], t, d.x);
    }
    return false;
  }

  const Nnet &nnet_;
  int32 earliest_;
  int32 span_;
  std::vector<std::vector<bool>> known_;
};

// Widens `context` to what the output loses at the ends of `length` input
// frames. False if those yield too little output to tell.
bool MeasureContext(const Computability &times, int32 output, int32 first,
                    int32 length, int32 modulus, NnetContext *context) {
  int32 begin = 0;
  while (begin < length && !times.Has(output, first + begin)) ++begin;
  int32 end = begin;
  while (end < length && times.Has(output, first + end)) ++end;
  context->left = std::max(context->left, begin);
  context->right = std::max(context->right, length - end);
  return end - begin >= modulus;
}

std::vector<int32> Unmarked(const std::vector<bool> &marks) {
  std::vector<int32> indexes;
  for (size_t i = 0; i < marks.size(); ++i)
    if (!marks[i]) indexes.push_back(static_cast<int32>(i));
  return indexes;
}

}  // namespace

std::vector<std::vector<int32>> NodeGroupsInOrder(const Nnet &nnet) {
  return Groups(SourceGraph(nnet));
}

bool NnetIsRecurrent(const Nnet &nnet) {
  return NodeOnCycle(SourceGraph(nnet)) >= 0;
}

bool HasOptionalDependencies(const Nnet &nnet) {
  for (int32 node = 0; node < nnet.NumNodes(); ++node)
    if (HasFallback(nnet.GetNode(node).input) || PooledTimes(nnet, node))
      return true;
  for (int32 c = 0; c < nnet.NumComponents(); ++c)
    if (nnet.GetComponent(c)->AllTimeOffsets() !=
        nnet.GetComponent(c)->RequiredTimeOffsets())
      return true;
  return false;
}

void CheckCycles(const Nnet &nnet) {
  Graph required(nnet.NumNodes()), simultaneous(nnet.NumNodes());
  for (int32 node = 0; node < nnet.NumNodes(); ++node) {
    if (nnet.IsInputNode(node) || RequiredTimeOffsets(nnet, node).empty())
      continue;
    const Descriptor &input = nnet.GetNode(node).input;
    CollectSources(input, {Descriptor::kIfDefined, Descriptor::kFailover},
                   &required[node]);
    const std::vector<int32> offsets = RequiredTimeOffsets(nnet, node);
    if (std::count(offsets.begin(), offsets.end(), 0) > 0)
      CollectSources(input, {Descriptor::kOffset}, &simultaneous[node]);
  }
  if (const int32 node = NodeOnCycle(simultaneous); node >= 0)
    KALDI_ERR
        << "The node '" << nnet.GetNodeName(node)
        << "' depends on itself within one frame; a cycle needs an Offset.";
  if (const int32 node = NodeOnCycle(required); node >= 0)
    KALDI_ERR << "The node '" << nnet.GetNodeName(node)
              << "' is on a cycle that cannot start; put IfDefined around the "
                 "recurrent input.";
}

bool IsSimpleNnet(const Nnet &nnet) {
  for (int32 node = 0; node < nnet.NumNodes(); ++node) {
    const std::string &name = nnet.GetNodeName(node);
    if (nnet.IsInputNode(node) && name != "input" && name != "ivector")
      return false;
  }
  return nnet.InputDim("input") > 0 && nnet.OutputDim("output") > 0;
}

NnetContext ComputeNnetContext(const Nnet &nnet,
                               const std::string &output_name) {
  constexpr int32 kLongestInput = 1 << 13;
  if (nnet.OutputDim(output_name) < 0)
    KALDI_ERR << "The network has no output node '" << output_name << "'.";
  const int32 output = nnet.GetNodeIndex(output_name);
  const int32 modulus = nnet.Modulus();
  const Graph groups = NodeGroupsInOrder(nnet);
  for (int32 length = 64; length <= kLongestInput; length *= 2) {
    NnetContext context;
    int32 first = 0;
    while (first < modulus &&
           MeasureContext(Computability(nnet, groups, first, length), output,
                          first, length, modulus, &context))
      ++first;
    if (first == modulus) return context;
  }
  KALDI_ERR << "The output '" << output_name
            << "' cannot be computed even from " << kLongestInput
            << " frames of input; check the network's offsets.";
}

std::vector<int32> FindOrphanNodes(const Nnet &nnet) {
  const Graph sources = SourceGraph(nnet);
  std::vector<bool> needed(nnet.NumNodes());
  std::vector<int32> order;
  for (int32 node = 0; node < nnet.NumNodes(); ++node)
    if (nnet.IsOutputNode(node))
      VisitDepthFirst(sources, node, &needed, &order);
  return Unmarked(needed);
}

std::vector<int32> FindOrphanComponents(const Nnet &nnet) {
  std::vector<bool> applied(nnet.NumComponents());
  for (int32 node = 0; node < nnet.NumNodes(); ++node)
    if (nnet.GetNode(node).kind == NetworkNode::kComponent)
      applied[nnet.GetNode(node).component] = true;
  return Unmarked(applied);
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
