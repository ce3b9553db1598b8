#include "tree/build-tree.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <queue>
#include <tuple>

#include "util/kaldi-io.h"
#include "util/ordered-tasks.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

namespace {

using Entry = std::pair<const EventType, GaussStats>;

struct Node {
  int32 origin = 0;  // the node that it started from, before any split
  std::vector<const Entry *> entries;
  GaussStats total;
  // The best question; it is asked if the node has children.
  double gain = 0;
  int32 key = 0;
  const std::vector<int32> *yes_values = nullptr;
  std::vector<Node> halves;  // for yes and no, ahead of becoming its children
  int32 yes = -1, no = -1;
  int32 joined_to = -1;  // the leaf whose pdf it takes
  int32 pdf = -1;
};

using SumsByValue = std::map<int32, GaussStats>;

// For each key of the questions; empty if an entry lacks it. The entries lie
// all over the memory, so they are visited once for all keys.
std::vector<SumsByValue> SumByValue(const Questions &questions,
                                    const std::vector<const Entry *> &entries) {
  std::vector<SumsByValue> sums(questions.by_key.size());
  for (size_t e = 0; e < entries.size(); ++e) {
    constexpr size_t kAhead = 4;
    if (e + 2 * kAhead < entries.size()) {
      __builtin_prefetch(entries[e + 2 * kAhead]);
      __builtin_prefetch(entries[e + kAhead]->first.data());
    }
    auto of_key = sums.begin();
    for (const auto &question : questions.by_key) {
      SumsByValue &by_value = *of_key++;
      const auto value = ValueOfKey(entries[e]->first, question.first);
      if (!value)
        by_value.clear();
      else if (e == 0 || !by_value.empty())
        by_value[*value].Add(entries[e]->second);
    }
  }
  return sums;
}

class TreeBuilder {
 public:
  TreeBuilder(const std::vector<TreeRoot> &roots,
              const PdfClassCounts &num_classes, int32 central_position)
      : roots_(roots), central_position_(central_position) {
    PhoneSets sets;
    for (const TreeRoot &root : roots) sets.push_back(root.phones);
    CheckPhoneSets(sets, num_classes);
    for (size_t r = 0; r < roots.size(); ++r) {
      int32 most_classes = 1;
      for (const int32 phone : roots[r].phones) {
        root_of_phone_.emplace(phone, r);
        if (!roots[r].shares_classes)
          most_classes = std::max(most_classes, num_classes.at(phone));
      }
      nodes_.resize(nodes_.size() + most_classes);
      first_node_.push_back(NumNodes());
    }
    for (int32 n = 0; n < NumNodes(); ++n) nodes_[n].origin = n;
    num_leaves_ = NumNodes();
  }

  int32 NumLeaves() const { return num_leaves_; }

  void Distribute(const TreeStats &stats) {
    for (const Entry &entry : stats.by_event) {
      const auto root = root_of_phone_.find(
          ValueOfKey(entry.first, central_position_).value_or(0));
      const int32 pdf_class = ValueOfKey(entry.first, kPdfClass).value_or(-1);
      const bool known = root != root_of_phone_.end() && pdf_class >= 0;
      const int32 node =
          known ? first_node_[root->second] +
                      (roots_[root->second].shares_classes ? 0 : pdf_class)
                : -1;
      if (!known || node >= first_node_[root->second + 1])
        KALDI_ERR << "The statistics have a phone or a pdf class that the "
                     "roots lack; check --central-position and the topology.";
      nodes_[node].entries.push_back(&entry);
      nodes_[node].total.Add(entry.second);
    }
  }

  // Returns the total gain and the smallest. The splits are taken in turn, so
  // threads work ahead on those that gain at least half as much as the next.
  std::pair<double, double> Grow(const Questions &questions, int32 max_leaves,
                                 double min_gain, int32 num_threads) {
    std::vector<std::pair<double, int32>> heap;
    const auto offer = [&](int32 n) {
      if (nodes_[n].yes_values == nullptr || nodes_[n].gain <= min_gain) return;
      heap.emplace_back(nodes_[n].gain, n);
      std::push_heap(heap.begin(), heap.end());
    };
    ParallelFor(num_threads, roots_.size(), [&](size_t r) {
      for (int32 n = first_node_[r];
           roots_[r].may_split && n < first_node_[r + 1]; ++n)
        ChooseQuestion(questions, &nodes_[n]);
    });
    for (int32 n = 0; n < NumNodes(); ++n) offer(n);
    double total_gain = 0, smallest_gain = INFINITY;
    for (; !heap.empty() && (max_leaves == 0 || num_leaves_ < max_leaves);
         ++num_leaves_) {
      Node &node = nodes_[heap.front().second];
      if (node.halves.empty()) {
        const double least = num_threads > 1 ? node.gain / 2 : node.gain;
        ParallelFor(num_threads, num_threads > 1 ? heap.size() : 1,
                    [&](size_t i) {
                      Halve(questions, least, &nodes_[heap[i].second]);
                    });
      }
      std::pop_heap(heap.begin(), heap.end());
      heap.pop_back();
      total_gain += node.gain;
      smallest_gain = std::min(smallest_gain, node.gain);
      node.yes = NumNodes();
      node.no = node.yes + 1;
      for (Node &half : std::exchange(node.halves, {})) {
        nodes_.push_back(std::move(half));
        offer(NumNodes() - 1);
      }
    }
    return {total_gain, smallest_gain};
  }

  // Joins pairs that lose at most `threshold`, then more until the number of
  // leaves is a multiple of `multiple`. Returns the loss.
  double JoinLeaves(double threshold, int32 multiple) {
    std::vector<std::vector<int32>> siblings(first_node_.back());
    std::vector<int32> versions(nodes_.size());
    using Pair =
        std::tuple<double, int32, int32,
                   int32>;  // the loss, two leaves and their versions' sum
    std::priority_queue<Pair, std::vector<Pair>, std::greater<>> queue;
    const auto offer = [&](int32 a) {
      for (const int32 b : siblings[nodes_[a].origin])
        if (b != a && nodes_[b].joined_to < 0)
          queue.emplace(LossOfJoining(nodes_[a].total, nodes_[b].total), a, b,
                        versions[a] + versions[b]);
    };
    for (int32 n = 0; n < NumNodes(); ++n) {
      if (nodes_[n].yes >= 0) continue;
      offer(n);
      siblings[nodes_[n].origin].push_back(n);
    }
    const int32 fewest = RoundUpToMultiple(first_node_.back(), multiple);
    double total_loss = 0;
    while (!queue.empty()) {
      const auto [loss, a, b, version] = queue.top();
      queue.pop();
      if (version != versions[a] + versions[b]) continue;
      // Once past the threshold, only the rounding goes on.
      if (loss >= threshold) threshold = -INFINITY;
      if (loss >= threshold &&
          (num_leaves_ % multiple == 0 || num_leaves_ < fewest))
        break;
      nodes_[a].total.Add(nodes_[b].total);
      nodes_[b].joined_to = a;
      ++versions[a];
      ++versions[b];
      --num_leaves_;
      total_loss += loss;
      offer(a);
    }
    return total_loss;
  }

  EventMap Finish() {
    int32 num_pdfs = 0;
    for (Node &node : nodes_)
      if (node.yes < 0 && node.joined_to < 0) node.pdf = num_pdfs++;
    EventMap map;
    AddRoots(0, roots_.size(), &map);
    return map;
  }

 private:
  int32 NumNodes() const { return static_cast<int32>(nodes_.size()); }

  // Gives halves to the node, and to those in turn, while that gains `least`.
  static void Halve(const Questions &questions, double least, Node *node) {
    if (node->yes_values == nullptr || node->gain < least) return;
    if (node->halves.empty()) {
      node->halves.resize(2);
      for (const Entry *entry : std::exchange(node->entries, {})) {
        const bool yes = std::binary_search(
            node->yes_values->begin(), node->yes_values->end(),
            *ValueOfKey(entry->first, node->key));
        Node &half = node->halves[yes ? 0 : 1];
        half.origin = node->origin;
        half.entries.push_back(entry);
        half.total.Add(entry->second);
      }
      for (Node &half : node->halves) ChooseQuestion(questions, &half);
    }
    for (Node &half : node->halves) Halve(questions, least, &half);
  }

  static void ChooseQuestion(const Questions &questions, Node *node) {
    if (node->entries.size() < 2) return;
    const double unsplit = node->total.LogLikelihood();
    const std::vector<SumsByValue> sums = SumByValue(questions, node->entries);
    auto of_key = sums.begin();
    for (const auto &[key, sets] : questions.by_key) {
      const SumsByValue &by_value = *of_key++;
      if (by_value.size() < 2) continue;
      std::vector<const GaussStats *> members;
      for (const std::vector<int32> &set : sets) {
        members.clear();
        auto present = by_value.begin();
        for (const int32 value : set) {
          while (present != by_value.end() && present->first < value) ++present;
          if (present != by_value.end() && present->first == value)
            members.push_back(&present->second);
        }
        if (members.empty() || members.size() == by_value.size()) continue;
        GaussStats yes, no = node->total;
        for (const GaussStats *member : members) yes.Add(*member);
        no.Add(yes, -1);
        const double gain = yes.LogLikelihood() + no.LogLikelihood() - unsplit;
        if (gain <= node->gain) continue;
        node->gain = gain;
        node->key = key;
        node->yes_values = &set;
      }
    }
  }

  int32 AddRoots(size_t first, size_t end, EventMap *map) const {
    if (end - first == 1) {
      std::vector<int32> children;
      for (int32 n = first_node_[first]; n < first_node_[end]; ++n)
        children.push_back(AddNode(n, map));
      return roots_[first].shares_classes ? children[0]
                                          : map->AddTable(kPdfClass, children);
    }
    const size_t middle = (first + end) / 2;
    std::vector<int32> phones;
    for (size_t r = first; r < middle; ++r)
      phones.insert(phones.end(), roots_[r].phones.begin(),
                    roots_[r].phones.end());
    const int32 yes = AddRoots(first, middle, map),
                no = AddRoots(middle, end, map);
    return map->AddSplit(central_position_, phones, yes, no);
  }

  int32 AddNode(int32 n, EventMap *map) const {
    while (nodes_[n].joined_to >= 0) n = nodes_[n].joined_to;
    const Node &node = nodes_[n];
    if (node.yes < 0) return map->AddLeaf(node.pdf);
    const int32 yes = AddNode(node.yes, map), no = AddNode(node.no, map);
    return map->AddSplit(node.key, *node.yes_values, yes, no);
  }

  const std::vector<TreeRoot> &roots_;
  const int32 central_position_;
  std::map<int32, size_t> root_of_phone_;
  std::vector<int32> first_node_{0};  // of each root, and the end
  std::deque<Node> nodes_;
  int32 num_leaves_ = 0;
};

}  // namespace

std::vector<TreeRoot> ReadTreeRoots(const std::string &rxfilename) {
  std::vector<TreeRoot> roots;
  ReadFrom(rxfilename, [&](std::istream &is) {
    LineReader lines(is);
    for (std::string line; lines.Next(&line);) {
      const std::vector<std::string> fields = Split(line);
      if (fields.empty()) continue;
      bool valid = fields.size() > 2 &&
                   (fields[0] == "shared" || fields[0] == "not-shared") &&
                   (fields[1] == "split" || fields[1] == "not-split");
      TreeRoot &root = roots.emplace_back();
      for (size_t i = 2; valid && i < fields.size(); ++i)
        valid = ParseNumber(fields[i], &root.phones.emplace_back());
      if (!valid)
        KALDI_ERR << "Line " << lines.LineNumber()
                  << " must be shared or not-shared, split or not-split, and "
                     "phone ids, as in phones/roots.int.";
      root.shares_classes = fields[0] == "shared";
      root.may_split = fields[1] == "split";
    }
  });
  return roots;
}

void BuildTreeOptions::Register(OptionsItf *options) {
  context.Register(options);
  options->Register("max-leaves", &max_leaves,
                    "Stop splitting at this many leaves; 0 for no limit");
  options->Register("thresh", &min_gain,
                    "Split only for a greater gain in log-likelihood");
  options->Register("cluster-thresh", &cluster_thresh,
                    "Then join leaves that lose less; 0 for none, -1 for the "
                    "smallest gain that split");
  options->Register("round-num-leaves", &round_num_leaves,
                    "Join more, down to a multiple of 8");
}

ContextDependency BuildTree(const BuildTreeOptions &options,
                            const std::vector<TreeRoot> &roots,
                            const PdfClassCounts &num_classes,
                            const Questions &questions, const TreeStats &stats,
                            int32 num_threads) {
  options.context.Check();
  if (stats.by_event.empty())
    KALDI_ERR << "There are no statistics to build a tree from.";
  double num_frames = 0;
  for (const auto &[event, part] : stats.by_event) {
    num_frames += part.Count();
    if (!event.empty() && event.back().first >= options.context.width)
      KALDI_ERR << "The statistics have a wider context than --context-width="
                << options.context.width << "; gather them with the same.";
  }
  TreeBuilder builder(roots, num_classes, options.context.central_position);
  builder.Distribute(stats);
  const auto [gain, smallest_gain] = builder.Grow(
      questions, options.max_leaves, options.min_gain, num_threads);
  KALDI_LOG << "After decision tree split, num-leaves = " << builder.NumLeaves()
            << ", like-impr = " << gain / num_frames << " per frame over "
            << num_frames << " frames.";
  double split_frames = 0;
  for (const auto &entry : stats.by_event) {
    const int32 phone =
        *ValueOfKey(entry.first, options.context.central_position);
    const auto splits = [phone](const TreeRoot &root) {
      return root.may_split &&
             std::count(root.phones.begin(), root.phones.end(), phone) > 0;
    };
    if (std::any_of(roots.begin(), roots.end(), splits))
      split_frames += entry.second.Count();
  }
  KALDI_LOG << "Including just phones that were split, improvement is "
            << gain / std::max(split_frames, 1.0) << " per frame over "
            << split_frames << " frames.";
  // Undoing the smallest split loses as much as it gained, but for rounding.
  constexpr double kJustBelow = 1 - 1e-9;
  constexpr int32 kRoundNumber = 8;
  const double loss =
      builder.JoinLeaves(options.cluster_thresh < 0 ? kJustBelow * smallest_gain
                                                    : options.cluster_thresh,
                         options.round_num_leaves ? kRoundNumber : 1);
  KALDI_LOG << "Objf change due to clustering " << -loss / num_frames
            << " per frame.";
  KALDI_LOG << "Num-leaves is now " << builder.NumLeaves();
  return {options.context.width, options.context.central_position,
          builder.Finish()};
}

void CheckPhoneSets(const PhoneSets &sets, const PdfClassCounts &num_classes) {
  PdfClassCounts unseen = num_classes;
  for (const std::vector<int32> &set : sets)
    for (const int32 phone : set)
      if (unseen.erase(phone) == 0)
        KALDI_ERR << "Phone " << phone
                  << " is in two sets, or not in the topology; use the files "
                     "of one lang directory.";
  if (!unseen.empty())
    KALDI_ERR << "Phone " << unseen.begin()->first
              << " of the topology is in no set; use the files of one lang "
                 "directory.";
}

PhoneSets SetsOrSinglePhones(PhoneSets sets,
                             const PdfClassCounts &num_classes) {
  if (sets.empty())
    for (const auto &entry : num_classes) sets.push_back({entry.first});
  return sets;
}

ContextDependency MonophoneTree(PhoneSets sets,
                                const PdfClassCounts &num_classes) {
  std::vector<TreeRoot> roots;
  for (std::vector<int32> &set :
       SetsOrSinglePhones(std::move(sets), num_classes))
    roots.push_back({std::move(set)});
  return {1, 0, TreeBuilder(roots, num_classes, 0).Finish()};
}

}  // namespace cortado
}  // namespace kaldi
