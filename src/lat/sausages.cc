#include "lat/sausages.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "lat/lattice-algorithms.h"
#include "lat/lattice-paths.h"

namespace kaldi {
inline namespace cortado {

namespace {

// What the paths of the lattice put in one slot of the hypothesis.
struct Evidence {
  double probability = 0.0;
  double begin = 0.0;  // frames, weighted by probability
  double end = 0.0;
};
using Slot = std::map<int32, Evidence>;  // by word

// Aligns all the paths of a lattice with a hypothesis at once.
class HypothesisAligner {
 public:
  explicit HypothesisAligner(const FlatLattice &lattice)
      : times_(StateTimes(lattice)) {
    const int32 end = lattice.NumStates();
    times_.push_back(0);
    std::vector<double> forward(end + 1, -kInfiniteCost);
    forward[0] = 0.0;
    const auto add = [&](int32 from, int32 to, int32 word,
                         const FlatLattice::Weight &weight) {
      edges_.push_back({from, to, word, forward[from] - weight.Cost()});
      forward[to] = LogAdd(forward[to], edges_.back().share);
      times_[to] = times_[from] + static_cast<int32>(weight.num_frames);
    };
    for (int32 s = 0; s < end; ++s) {
      for (const FlatLattice::Arc &arc : lattice.Arcs(s))
        add(s, arc.nextstate, arc.word, arc.weight);
      if (lattice.finals[s].IsPossible()) add(s, end, 0, lattice.finals[s]);
    }
    for (Edge &edge : edges_)
      edge.share = std::exp(edge.share - forward[edge.to]);
  }

  // Returns the expected edit distance. Word 0 in `hypothesis` is a free slot.
  double Align(const std::vector<int32> &hypothesis, std::vector<Slot> *slots) {
    const size_t width = hypothesis.size() + 1;
    hypothesis_ = &hypothesis;
    distances_.assign(times_.size() * width, 0.0);
    for (size_t q = 1; q < width; ++q)
      distances_[q] = distances_[q - 1] + (hypothesis[q - 1] != 0 ? 1 : 0);
    for (const Edge &edge : edges_) {
      Extend(edge);
      for (size_t q = 0; q < width; ++q)
        distances_[edge.to * width + q] += edge.share * row_[q];
    }

    slots->assign(hypothesis.size(), {});
    const auto count = [&](size_t q, int32 word, double mass, int32 from,
                           int32 to) {
      Evidence &evidence = (*slots)[q - 1][word];
      evidence.probability += mass;
      evidence.begin += mass * times_[from];
      evidence.end += mass * times_[to];
    };
    std::vector<double> masses(distances_.size());
    masses.back() = 1.0;
    for (auto edge = edges_.rbegin(); edge != edges_.rend(); ++edge) {
      Extend(*edge);
      double *const before = &masses[edge->from * width];
      double mass = 0.0;
      for (size_t q = width; q-- > 0;) {
        mass += edge->share * masses[edge->to * width + q];
        if (mass == 0.0) continue;
        if (moves_[q] == kSkipSlot) {
          count(q, 0, mass, edge->to, edge->to);
          continue;
        }
        if (moves_[q] == kFillSlot)
          count(q, edge->word, mass, edge->from, edge->to);
        before[moves_[q] == kFillSlot ? q - 1 : q] += mass;
        mass = 0.0;
      }
    }
    double mass = 0.0;
    for (size_t q = width - 1; q > 0; --q) {
      mass += masses[q];
      if (mass > 0.0) count(q, 0, mass, 0, 0);
    }
    return distances_.back();
  }

 private:
  struct Edge {
    int32 from;
    int32 to;
    int32 word;
    double share;  // of the probability of reaching `to`
  };
  enum Move : char { kFillSlot, kInsertWord, kSkipSlot };

  // The distances after one more edge, and the last move to each.
  void Extend(const Edge &edge) {
    // A word should rather fill a free slot than be inserted beside it.
    constexpr double kInsertionCost = 1.0 + 1e-5;
    const std::vector<int32> &hypothesis = *hypothesis_;
    const size_t width = hypothesis.size() + 1;
    const double *const before = &distances_[edge.from * width];
    const double insertion = edge.word != 0 ? kInsertionCost : 0.0;
    row_.assign(width, before[0] + insertion);
    moves_.assign(width, kInsertWord);
    for (size_t q = 1; q < width; ++q) {
      const double costs[] = {
          before[q - 1] + (edge.word != hypothesis[q - 1] ? 1 : 0),
          before[q] + insertion,
          row_[q - 1] + (hypothesis[q - 1] != 0 ? 1 : 0)};
      const double *const least = std::min_element(costs, costs + 3);
      row_[q] = *least;
      moves_[q] = static_cast<Move>(least - costs);
    }
  }

  std::vector<int32> times_;
  std::vector<Edge> edges_;  // by source
  const std::vector<int32> *hypothesis_ = nullptr;
  std::vector<double> distances_, row_;
  std::vector<Move> moves_;
};

std::vector<int32> WithFreeSlots(const std::vector<int32> &words) {
  std::vector<int32> hypothesis{0};
  for (const int32 word : words) {
    if (word != 0) hypothesis.insert(hypothesis.end(), {word, 0});
  }
  return hypothesis;
}

// Two words that overlap share their joint time in proportion to their lengths.
void SeparateOverlaps(std::vector<MinimumBayesRisk::Interval> *times) {
  for (size_t i = 1; i < times->size(); ++i) {
    auto &[first_begin, first_end] = (*times)[i - 1];
    auto &[second_begin, second_end] = (*times)[i];
    if (first_end <= second_begin) continue;
    const float first_length = first_end - first_begin;
    const float share =
        first_length > 0
            ? first_length / (first_length + second_end - second_begin)
            : 0.0f;
    first_begin = std::max(i > 1 ? (*times)[i - 2].second : 0.0f,
                           std::min(first_begin, second_begin));
    second_end = std::max(first_end, second_end);
    first_end = second_begin = first_begin + share * (second_end - first_begin);
  }
}

FlatLattice Sorted(FlatLattice lattice) {
  TopSortAndTrim(&lattice);
  return lattice;
}

}  // namespace

void MinimumBayesRiskOptions::Register(OptionsItf *opts) {
  opts->Register("decode-mbr", &decode_mbr,
                 "Choose the words with the fewest expected errors, rather "
                 "than the best path's");
  opts->Register("print-silence", &print_silence,
                 "Also list the gaps between words, as word 0");
}

MinimumBayesRisk::MinimumBayesRisk(const FlatLattice &lattice,
                                   const MinimumBayesRiskOptions &options) {
  const FlatLattice sorted = Sorted(lattice);
  if (sorted.Empty()) return;
  words_ = SummarizePath(BestPath(sorted)).words;
  Decode(sorted, options);
}

MinimumBayesRisk::MinimumBayesRisk(const FlatLattice &lattice,
                                   const std::vector<int32> &words,
                                   const MinimumBayesRiskOptions &options) {
  const FlatLattice sorted = Sorted(lattice);
  if (sorted.Empty()) return;
  words_ = words;
  Decode(sorted, options);
}

void MinimumBayesRisk::Decode(const FlatLattice &sorted,
                              const MinimumBayesRiskOptions &options) {
  constexpr int kMaxIterations = 100;
  HypothesisAligner aligner(sorted);
  std::vector<int32> hypothesis = words_;
  std::vector<Slot> slots;
  bool changed = true;
  for (int iteration = 0; changed && iteration < kMaxIterations; ++iteration) {
    hypothesis = WithFreeSlots(hypothesis);
    risk_ = static_cast<float>(aligner.Align(hypothesis, &slots));
    changed = false;
    for (size_t q = 0; options.decode_mbr && q < slots.size(); ++q) {
      double best = slots[q][hypothesis[q]].probability;
      for (const auto &[word, evidence] : slots[q]) {
        if (evidence.probability <= best) continue;
        best = evidence.probability;
        hypothesis[q] = word;
        changed = true;
      }
    }
  }
  words_.clear();
  for (size_t q = 0; q < slots.size(); ++q) {
    if (hypothesis[q] == 0 && !options.print_silence) continue;
    Evidence evidence = slots[q][hypothesis[q]];
    words_.push_back(hypothesis[q]);
    confidences_.push_back(static_cast<float>(evidence.probability));
    if (evidence.probability == 0.0) {  // a given word that no path has here
      for (const auto &[word, other] : slots[q])
        evidence = {evidence.probability + other.probability,
                    evidence.begin + other.begin, evidence.end + other.end};
    }
    times_.emplace_back(evidence.begin / evidence.probability,
                        evidence.end / evidence.probability);
  }
  SeparateOverlaps(&times_);
}

}  // namespace cortado
}  // namespace kaldi
