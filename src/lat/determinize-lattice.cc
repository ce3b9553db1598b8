// The subset construction, as one sweep through time. A subset is a set of
// input states, each with the costs and transition ids that the output still
// owes for it. Two kinds alternate:
//   an entry subset holds the states just after one word's arcs;
//   an exit subset holds the states with word arcs that those lead to.
// Exit subsets become the output's states. Subsets are taken in the order of
// their first input state, so each is reached by all its predecessors before
// it is expanded, and the output comes out in topological order.
#include "lat/determinize-lattice.h"

#include <algorithm>
#include <cmath>
#include <queue>

#include "lat/minimize-lattice.h"
#include "lat/sorted-lattice.h"

namespace kaldi {
inline namespace cortado {

void DeterminizeLatticeOptions::Register(OptionsItf *opts) {
  opts->Register("delta", &delta,
                 "Costs this close count as equal in determinization");
  opts->Register("max-mem", &max_mem,
                 "Bytes that determinization may use beyond a multiple of its "
                 "input's size; above that it narrows the beam");
  opts->Register("minimize", &minimize,
                 "Merge equivalent states after determinization");
}

void DeterminizeLatticeOptions::RegisterForDecoder(OptionsItf *opts) {
  Register(opts);
  opts->RegisterIgnored("phone-determinize", true);
  opts->RegisterUnsupported(
      "word-determinize", true,
      "use --determinize-lattice=false to keep every alignment");
}

class LatticeDeterminizer::Sweep {
 public:
  explicit Sweep(const DeterminizeLatticeOptions &options) : options_(options) {
    if (!(options.delta >= 0))
      KALDI_ERR << "--delta must be 0 or more, not " << options.delta << '.';
  }

  float Determinize(const RawLattice &raw, float beam, FlatLattice *out) {
    for (;;) {
      out->Clear();
      input_.Assign(raw, beam);
      beam_ = beam;
      if (input_.NumStates() == 0) return beam;
      if (Run(out)) break;
      constexpr float kNarrowestRetry = 1e-6f, kWidestRetry = 64.0f;
      beam = std::min(0.75f * beam, kWidestRetry);
      if (beam < std::max(options_.delta, kNarrowestRetry))
        KALDI_ERR << "The lattice cannot be determinized within --max-mem="
                  << options_.max_mem << "; raise it.";
    }
    if (options_.minimize) MinimizeLattice(options_.delta, out);
    return beam;
  }

  const DeterminizeLatticeOptions &Options() const { return options_; }
  size_t BytesHeld() const {
    constexpr size_t kInputBytesPerState = 128;
    return elements_.capacity() * sizeof(Element) +
           (owed_ids_.capacity() + arc_ids_.capacity()) * sizeof(int32) +
           visits_.capacity() * kInputBytesPerState;
  }

 private:
  using Weight = FlatLattice::Weight;
  using InputArc = SortedLattice::Arc;

  struct Element {
    int32 state;
    // How far the best completion from here is behind the subset's best.
    float behind;
    Weight owed;  // with ids in owed_ids_ once the subset is stored
  };
  struct Subset {
    uint32 first_element;
    uint32 num_elements;
    bool is_exit;
    int32 next_in_bucket;
    // How far the best path through it is behind the best of all.
    float behind;
    // Of an entry subset, its exit subset; of an exit subset, its output state.
    int32 becomes = kNoState;
    Weight to_exit = {};  // ids in arc_ids_
  };
  // The best way to an input state during one closure.
  struct Visit {
    float behind;
    float graph_cost;
    float acoustic_cost;
    int32
        previous;  // a state, or ~(index in elements_) where the closure starts
    int32 transition_id;
  };
  struct Step {
    const InputArc *arc;
    uint32 element;
    float behind;
  };

  // False if it ran out of memory.
  bool Run(FlatLattice *out) {
    subsets_.clear();
    elements_.clear();
    owed_ids_.clear();
    arc_ids_.clear();
    pending_ = {};
    draft_.Clear();
    visits_.resize(input_.NumStates());
    frontier_.assign(input_.NumStates() / 64 + 1, 0);
    for (std::vector<int32> &buckets : buckets_)
      buckets.assign(kBucketsPerState * input_.NumStates(), kNoState);

    constexpr size_t kBytesPerInputArc = 256;
    const size_t budget =
        options_.max_mem <= 0
            ? SIZE_MAX
            : options_.max_mem + kBytesPerInputArc * input_.NumArcs();
    candidate_.assign(1, Element{0, 0.0f, {}});
    Weight unused;
    Intern(false, 0.0f, &unused);
    while (!pending_.empty()) {
      const int32 subset = pending_.top().second;
      pending_.pop();
      if (subsets_[subset].is_exit) {
        Expand(subset);
      } else {
        Close(subset);
      }
      if (BytesUsed() > budget) return false;
    }
    Finish(out);
    return true;
  }

  size_t BytesUsed() const {
    return subsets_.size() * sizeof(Subset) +
           elements_.size() * sizeof(Element) +
           (owed_ids_.size() + arc_ids_.size()) * sizeof(int32) +
           draft_.arcs.size() * sizeof(FlatLattice::Arc);
  }

  // Moves what all of candidate_ shares into `shared`, whose ids go to
  // arc_ids_.
  void Normalize(Weight *shared) {
    const Element *best = candidate_.data();
    const int32 *first_ids = candidate_ids_.data() + best->owed.first_id;
    uint32 common = best->owed.num_frames;
    for (const Element &element : candidate_) {
      if (element.behind < best->behind) best = &element;
      const int32 *ids = candidate_ids_.data() + element.owed.first_id;
      common =
          std::mismatch(ids, ids + std::min(common, element.owed.num_frames),
                        first_ids)
              .first -
          ids;
    }
    *shared = {best->owed.graph_cost, best->owed.acoustic_cost,
               static_cast<uint32>(arc_ids_.size()), common};
    arc_ids_.insert(arc_ids_.end(), first_ids, first_ids + common);
    const float least_behind = best->behind;
    for (Element &element : candidate_) {
      element.behind -= least_behind;
      element.owed.graph_cost -= shared->graph_cost;
      element.owed.acoustic_cost -= shared->acoustic_cost;
      element.owed.first_id += common;
      element.owed.num_frames -= common;
    }
  }

  bool EqualsCandidate(const Subset &subset) const {
    if (subset.num_elements != candidate_.size()) return false;
    return std::equal(
        candidate_.begin(), candidate_.end(), &elements_[subset.first_element],
        [this](const Element &a, const Element &b) {
          const int32 *ids = candidate_ids_.data() + a.owed.first_id;
          return a.state == b.state && a.owed.num_frames == b.owed.num_frames &&
                 std::abs(a.owed.graph_cost - b.owed.graph_cost) <=
                     options_.delta &&
                 std::abs(a.owed.acoustic_cost - b.owed.acoustic_cost) <=
                     options_.delta &&
                 std::equal(ids, ids + a.owed.num_frames,
                            owed_ids_.data() + b.owed.first_id);
        });
  }

  // Finds or adds the subset in candidate_, which is sorted by state.
  int32 Intern(bool is_exit, float behind, Weight *shared) {
    Normalize(shared);
    uint64 hash = 0;
    for (const Element &element : candidate_) {
      hash = (hash + element.state + (uint64{element.owed.num_frames} << 32)) *
             0x9e3779b97f4a7c15ULL;
      hash ^= hash >> 29;
    }
    std::vector<int32> &buckets = buckets_[is_exit ? 1 : 0];
    int32 &bucket = buckets[((hash >> 32) * buckets.size()) >> 32];
    for (int32 s = bucket; s != kNoState; s = subsets_[s].next_in_bucket) {
      if (!EqualsCandidate(subsets_[s])) continue;
      subsets_[s].behind = std::min(subsets_[s].behind, behind);
      return s;
    }
    subsets_.push_back({static_cast<uint32>(elements_.size()),
                        static_cast<uint32>(candidate_.size()), is_exit, bucket,
                        behind});
    bucket = static_cast<int32>(subsets_.size()) - 1;
    for (Element element : candidate_) {
      const int32 *ids = candidate_ids_.data() + element.owed.first_id;
      element.owed.first_id = owed_ids_.size();
      owed_ids_.insert(owed_ids_.end(), ids, ids + element.owed.num_frames);
      elements_.push_back(element);
    }
    pending_.emplace(2 * int64{candidate_[0].state} + (is_exit ? 1 : 0),
                     bucket);
    return bucket;
  }

  void AppendOwedIds(const Element &element, std::vector<int32> *ids) const {
    const int32 *first = owed_ids_.data() + element.owed.first_id;
    ids->insert(ids->end(), first, first + element.owed.num_frames);
  }

  // Follows the wordless arcs from an entry subset.
  void Close(int32 entry) {
    const Subset subset = subsets_[entry];
    int32 num_open = 0;
    const auto relax = [&](int32 state, const Visit &visit) {
      uint64 &bits = frontier_[state / 64];
      const uint64 bit = uint64{1} << (state % 64);
      if ((bits & bit) == 0) {
        bits |= bit;
        ++num_open;
      } else if (visits_[state].behind <= visit.behind) {
        return;
      }
      visits_[state] = visit;
    };
    for (uint32 e = subset.first_element;
         e < subset.first_element + subset.num_elements; ++e) {
      const Element &element = elements_[e];
      relax(element.state,
            {element.behind, element.owed.graph_cost,
             element.owed.acoustic_cost, ~static_cast<int32>(e), 0});
    }
    candidate_.clear();
    candidate_ids_.clear();
    for (int32 block = elements_[subset.first_element].state / 64; num_open > 0;
         --num_open) {
      while (frontier_[block] == 0) ++block;
      const int32 state = 64 * block + __builtin_ctzll(frontier_[block]);
      frontier_[block] &= frontier_[block] - 1;
      const Visit visit = visits_[state];
      for (const InputArc &arc : input_.WordlessArcs(state)) {
        if (visit.behind + arc.detour > beam_) continue;
        relax(arc.to,
              {visit.behind + arc.detour, visit.graph_cost + arc.graph_cost,
               visit.acoustic_cost + arc.acoustic_cost, state,
               arc.transition_id});
      }
      const Span<const InputArc> word_arcs = input_.WordArcs(state);
      if (std::any_of(word_arcs.begin(), word_arcs.end(),
                      [&](const InputArc &arc) {
                        return visit.behind + arc.detour <= beam_;
                      }))
        AddVisitToCandidate(state);
    }
    Weight shared;
    const int32 exit = Intern(true, subset.behind, &shared);
    subsets_[entry].becomes = exit;
    subsets_[entry].to_exit = shared;
  }

  void AddVisitToCandidate(int32 state) {
    trace_.clear();
    const Visit *visit = &visits_[state];
    for (; visit->previous >= 0; visit = &visits_[visit->previous]) {
      if (visit->transition_id != 0) trace_.push_back(visit->transition_id);
    }
    const auto first = static_cast<uint32>(candidate_ids_.size());
    AppendOwedIds(elements_[~visit->previous], &candidate_ids_);
    candidate_ids_.insert(candidate_ids_.end(), trace_.rbegin(), trace_.rend());
    visit = &visits_[state];
    candidate_.push_back(
        {state,
         visit->behind,
         {visit->graph_cost, visit->acoustic_cost, first,
          static_cast<uint32>(candidate_ids_.size()) - first}});
  }

  // Makes an exit subset a state of draft_, whose arcs lead to entry subsets.
  void Expand(int32 exit) {
    const Subset subset = subsets_[exit];
    subsets_[exit].becomes = draft_.AddState();
    steps_.clear();
    for (uint32 e = subset.first_element;
         e < subset.first_element + subset.num_elements; ++e) {
      for (const InputArc &arc : input_.WordArcs(elements_[e].state)) {
        const float behind = elements_[e].behind + arc.detour;
        if (behind <= beam_) steps_.push_back({&arc, e, behind});
      }
    }
    std::sort(steps_.begin(), steps_.end(), [](const Step &a, const Step &b) {
      return std::tie(a.arc->word, a.arc->to, a.behind, a.arc) <
             std::tie(b.arc->word, b.arc->to, b.behind, b.arc);
    });
    for (size_t first = 0, end = 0; first < steps_.size(); first = end) {
      const int32 word = steps_[first].arc->word;
      float behind = kInfiniteCost;
      for (; end < steps_.size() && steps_[end].arc->word == word; ++end)
        behind = std::min(behind, steps_[end].behind);
      behind += subset.behind;
      if (behind > beam_) continue;
      SetCandidate({&steps_[first], end - first});
      Weight weight;
      if (word == SortedLattice::kEnd) {
        Normalize(&weight);
        draft_.finals.back() = weight;
      } else {
        const int32 entry = Intern(false, behind, &weight);
        draft_.AddArcToLastState({word, entry, weight});
      }
    }
  }

  void SetCandidate(Span<const Step> steps) {
    candidate_.clear();
    candidate_ids_.clear();
    for (const Step &step : steps) {
      if (!candidate_.empty() && candidate_.back().state == step.arc->to)
        continue;
      const Element &from = elements_[step.element];
      const auto first = static_cast<uint32>(candidate_ids_.size());
      AppendOwedIds(from, &candidate_ids_);
      if (step.arc->transition_id != 0)
        candidate_ids_.push_back(step.arc->transition_id);
      candidate_.push_back(
          {step.arc->to,
           step.behind,
           {from.owed.graph_cost + step.arc->graph_cost,
            from.owed.acoustic_cost + step.arc->acoustic_cost, first,
            static_cast<uint32>(candidate_ids_.size()) - first}});
    }
  }

  // Leads draft_'s arcs on to exit subsets. The start state takes on what the
  // first entry subset shares.
  void Finish(FlatLattice *out) const {
    const auto join = [&](std::initializer_list<Weight> parts) {
      Weight sum = out->MakeWeight(0.0f, 0.0f, {});
      for (const Weight &part : parts) {
        sum.graph_cost += part.graph_cost;
        sum.acoustic_cost += part.acoustic_cost;
        sum.num_frames += part.num_frames;
        const int32 *ids = arc_ids_.data() + part.first_id;
        out->transition_ids.insert(out->transition_ids.end(), ids,
                                   ids + part.num_frames);
      }
      return sum;
    };
    out->start = 0;
    for (int32 s = 0; s < draft_.NumStates(); ++s) {
      const Weight before = s == 0 ? subsets_[0].to_exit : Weight();
      out->AddState(draft_.finals[s].IsPossible()
                        ? join({before, draft_.finals[s]})
                        : Weight::Impossible());
      for (const FlatLattice::Arc &arc : draft_.Arcs(s)) {
        const Subset &entry = subsets_[arc.nextstate];
        out->AddArcToLastState({arc.word, subsets_[entry.becomes].becomes,
                                join({before, arc.weight, entry.to_exit})});
      }
    }
  }

  static constexpr size_t kBucketsPerState = 2;

  const DeterminizeLatticeOptions options_;
  float beam_ = 0.0f;
  SortedLattice input_;
  std::vector<Subset> subsets_;
  std::vector<Element> elements_;
  std::vector<int32> owed_ids_, arc_ids_;
  std::vector<int32> buckets_[2];  // of entry subsets, and of exit subsets
  using Pending = std::pair<int64, int32>;  // order, subset
  std::priority_queue<Pending, std::vector<Pending>, std::greater<>> pending_;
  FlatLattice draft_;

  std::vector<Element> candidate_;
  std::vector<int32> candidate_ids_, trace_;
  std::vector<Visit> visits_;
  std::vector<uint64> frontier_;  // a bit for each input state
  std::vector<Step> steps_;
};

LatticeDeterminizer::LatticeDeterminizer(
    const DeterminizeLatticeOptions &options)
    : sweep_(std::make_unique<Sweep>(options)) {}

LatticeDeterminizer::~LatticeDeterminizer() = default;

void LatticeDeterminizer::Trim(size_t bytes) {
  if (sweep_->BytesHeld() > bytes)
    sweep_ = std::make_unique<Sweep>(sweep_->Options());
}

float LatticeDeterminizer::Determinize(const RawLattice &raw, float beam,
                                       FlatLattice *out) {
  return sweep_->Determinize(raw, beam, out);
}

}  // namespace cortado
}  // namespace kaldi
