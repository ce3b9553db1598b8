#include "fstext/determinize-star.h"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <unordered_map>

#include "fstext/fst-builder.h"
#include "util/numbering.h"

namespace kaldi {
inline namespace cortado {

namespace {

using Labels = std::vector<int32>;

// A state of the input, with the output and the cost that are still owed.
struct Element {
  int32 state;
  int32 owed;  // numbers a string of labels; 0 is the empty one
  float cost;
};

struct Move {
  int32 ilabel;
  Element to;
};

class Determinizer {
 public:
  Determinizer(const FlatFst &input, const DeterminizeOptions &options)
      : input_(input),
        options_(options),
        place_in_closure_(input.NumStates(), -1) {
    strings_({});
  }

  FlatFst Run() {
    subset_ = {{input_.start, 0, 0.0f}};
    const int32 start = StateOfSubset();
    for (size_t i = 0; i < subsets_.size(); ++i) {
      if (options_.max_states > 0 &&
          subsets_.size() > static_cast<size_t>(options_.max_states))
        KALDI_ERR << "Determinization passed " << options_.max_states
                  << " states; check the disambiguation symbols, or raise "
                     "--max-states.";
      Expand(subsets_[i]);
    }
    return output_.Build(start);
  }

 private:
  struct Subset {
    size_t first, size;  // in elements_
    int32 state;         // of the output
  };

  float Add(float a, float b) const {
    return static_cast<float>(AddCosts(options_.semiring, a, b));
  }

  int32 Appended(int32 string, int32 label) {
    if (label == 0) return string;
    labels_ = strings_.KeyOf(string);
    labels_.push_back(label);
    return strings_(labels_);
  }

  static void CheckSameOutput(const Element &a, const Element &b) {
    if (a.owed != b.owed)
      KALDI_ERR << "The FST cannot be determinized, since one input has two "
                   "outputs; check the lexicon's disambiguation symbols.";
  }

  // Finds or makes the state for subset_, which is sorted.
  int32 StateOfSubset() {
    uint64 hash = 0;
    for (const Element &element : subset_)
      hash = RandomBits(hash + element.state, element.owed);
    const auto same = [this](const Element &a, const Element &b) {
      return a.state == b.state && a.owed == b.owed &&
             std::abs(a.cost - b.cost) <= options_.delta;
    };
    for (auto [entry, end] = by_hash_.equal_range(hash); entry != end;
         ++entry) {
      const Subset &known = subsets_[entry->second];
      if (known.size == subset_.size() &&
          std::equal(subset_.begin(), subset_.end(), &elements_[known.first],
                     same))
        return known.state;
    }
    by_hash_.emplace(hash, subsets_.size());
    subsets_.push_back({elements_.size(), subset_.size(), output_.AddState()});
    elements_.insert(elements_.end(), subset_.begin(), subset_.end());
    return subsets_.back().state;
  }

  // Fills closure_. Only what an element has gained since its last visit is
  // passed on, so that no path counts twice.
  void FollowEpsilons(const Subset &subset) {
    closure_.clear();
    gains_.clear();
    open_.clear();
    const auto reach = [this](const Element &element) {
      int32 &place = place_in_closure_[element.state];
      if (place < 0) {
        place = static_cast<int32>(closure_.size());
        closure_.push_back(element);
        gains_.push_back(element.cost);
        open_.push_back(place);
        return;
      }
      CheckSameOutput(closure_[place], element);
      const float before = closure_[place].cost;
      closure_[place].cost = Add(before, element.cost);
      const bool is_open = gains_[place] != kInfiniteCost;
      if (!is_open && before - closure_[place].cost <= options_.delta) return;
      if (!is_open) open_.push_back(place);
      gains_[place] = Add(gains_[place], element.cost);
    };
    for (size_t i = 0; i < subset.size; ++i) reach(elements_[subset.first + i]);
    constexpr size_t kMostVisits = 10000;
    for (size_t i = 0; i < open_.size(); ++i) {
      if (i > kMostVisits * closure_.size())
        KALDI_ERR << "The FST has a cycle of epsilons with a negative cost.";
      const Element from = closure_[open_[i]];
      const float gain = std::exchange(gains_[open_[i]], kInfiniteCost);
      for (const FlatArc &arc : input_.Arcs(from.state))
        if (arc.ilabel == 0 && arc.weight != kInfiniteCost)
          reach({arc.nextstate, Appended(from.owed, arc.olabel),
                 gain + arc.weight});
    }
    for (const Element &element : closure_)
      place_in_closure_[element.state] = -1;
  }

  void Expand(Subset subset) {
    FollowEpsilons(subset);
    moves_.clear();
    Element ending{kNoState, 0, kInfiniteCost};
    for (const Element &element : closure_) {
      if (const float cost = input_.finals[element.state];
          cost != kInfiniteCost) {
        if (ending.cost != kInfiniteCost) CheckSameOutput(ending, element);
        ending = {kNoState, element.owed,
                  Add(ending.cost, element.cost + cost)};
      }
      for (const FlatArc &arc : input_.Arcs(element.state))
        if (arc.ilabel != 0 && arc.weight != kInfiniteCost)
          moves_.push_back({arc.ilabel,
                            {arc.nextstate, Appended(element.owed, arc.olabel),
                             element.cost + arc.weight}});
    }
    if (ending.owed == 0) {
      output_.SetFinal(subset.state, ending.cost);
    } else {
      AddChain(subset.state, 0, strings_.KeyOf(ending.owed), ending.cost,
               output_.AddState(0.0f));
    }
    std::sort(moves_.begin(), moves_.end(), [](const Move &a, const Move &b) {
      return std::tie(a.ilabel, a.to.state) < std::tie(b.ilabel, b.to.state);
    });
    for (size_t i = 0; i < moves_.size();) {
      const int32 ilabel = moves_[i].ilabel;
      for (subset_.clear(); i < moves_.size() && moves_[i].ilabel == ilabel;
           ++i) {
        const Element &to = moves_[i].to;
        if (subset_.empty() || subset_.back().state != to.state) {
          subset_.push_back(to);
        } else {
          CheckSameOutput(subset_.back(), to);
          subset_.back().cost = Add(subset_.back().cost, to.cost);
        }
      }
      AddArcToSubset(subset.state, ilabel);
    }
  }

  // The arc takes the output and the cost that subset_'s elements share.
  void AddArcToSubset(int32 from, int32 ilabel) {
    Labels shared = strings_.KeyOf(subset_[0].owed);
    float total = kInfiniteCost;
    for (const Element &element : subset_) {
      const Labels &owed = strings_.KeyOf(element.owed);
      shared.erase(
          std::mismatch(shared.begin(), shared.end(), owed.begin(), owed.end())
              .first,
          shared.end());
      total = Add(total, element.cost);
    }
    for (Element &element : subset_) {
      element.cost -= total;
      if (shared.empty()) continue;
      const Labels &owed = strings_.KeyOf(element.owed);
      element.owed = strings_(
          Labels(owed.begin() + static_cast<int64>(shared.size()), owed.end()));
    }
    AddChain(from, ilabel, shared, total, StateOfSubset());
  }

  void AddChain(int32 from, int32 ilabel, const Labels &olabels, float cost,
                int32 to) {
    for (size_t i = 0; i + 1 < olabels.size(); ++i) {
      const int32 next = output_.AddState();
      output_.AddArc(from, {std::exchange(ilabel, 0), olabels[i],
                            std::exchange(cost, 0.0f), next});
      from = next;
    }
    output_.AddArc(from,
                   {ilabel, olabels.empty() ? 0 : olabels.back(), cost, to});
  }

  const FlatFst &input_;
  const DeterminizeOptions options_;
  FstBuilder output_;
  Numbering<Labels> strings_;
  std::vector<Subset> subsets_;
  std::vector<Element> elements_;
  std::unordered_multimap<uint64, size_t> by_hash_;

  // Working memory.
  std::vector<Element> subset_, closure_;
  std::vector<float> gains_;
  std::vector<int32> place_in_closure_, open_;
  std::vector<Move> moves_;
  Labels labels_;
};

}  // namespace

FlatFst DeterminizeStar(const FlatFst &fst, const DeterminizeOptions &options) {
  if (!(options.delta >= 0))
    KALDI_ERR << "--delta must be 0 or more, not " << options.delta << '.';
  return fst.start == kNoState ? FlatFst() : Determinizer(fst, options).Run();
}

}  // namespace cortado
}  // namespace kaldi
