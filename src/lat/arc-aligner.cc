#include "lat/arc-aligner.h"

#include "lat/lattice-algorithms.h"

namespace kaldi {
inline namespace cortado {

bool ArcAligner::Run(FlatLattice input, int32 max_states, FlatLattice *output) {
  TopSortAndTrim(&input);
  output->Clear();
  if (input.Empty()) return true;
  output_.start = StateOf({input.start, {}, {}});
  const size_t limit = max_states > 0 ? max_states : SIZE_MAX;
  while (static_cast<size_t>(output_.NumStates()) < positions_.size()) {
    const int32 state = output_.AddState();
    if (positions_.size() > limit) {
      fits_ = false;
    } else {
      AddExits(input, *positions_[state]);
    }
  }
  TopSortAndTrim(&output_);
  *output = std::move(output_);
  return fits_;
}

int32 ArcAligner::StateOf(Position position) {
  const auto [entry, is_new] =
      states_.emplace(std::move(position), positions_.size());
  if (is_new) positions_.push_back(&entry->first);
  return entry->second;
}

void ArcAligner::AddExits(const FlatLattice &input, const Position &from) {
  using Weight = FlatLattice::Weight;
  std::vector<Branch> open{{from}};
  while (!open.empty()) {
    Branch branch = std::move(open.back());
    open.pop_back();
    const Position &here = branch.position;
    if (here.AtEnd() && here.ids.empty() && here.words.empty()) {
      const Weight final{branch.graph_cost, branch.acoustic_cost};
      if (final.Cost() < output_.finals.back().Cost())
        output_.finals.back() = final;
      continue;
    }
    if (AddArcs(&branch)) continue;
    const auto follow = [&](int32 nextstate, int32 word, const Weight &weight) {
      Branch &next = open.emplace_back(branch);
      next.graph_cost += weight.graph_cost;
      next.acoustic_cost += weight.acoustic_cost;
      next.position.state = nextstate;
      const Span<const int32> ids = input.Alignment(weight);
      next.position.ids.insert(next.position.ids.end(), ids.begin(), ids.end());
      if (word != 0 && reads_words_) next.position.words.push_back(word);
    };
    if (input.finals[here.state].IsPossible())
      follow(kNoState, 0, input.finals[here.state]);
    for (const FlatLattice::Arc &arc : input.Arcs(here.state))
      follow(arc.nextstate, arc.word, arc.weight);
  }
}

void ArcAligner::AddArc(const Branch &branch, size_t num_frames, int32 label,
                        bool takes_word) {
  const auto &[state, ids, words] = branch.position;
  const FlatLattice::Weight weight = output_.MakeWeight(
      branch.graph_cost, branch.acoustic_cost, {ids.data(), num_frames});
  const int32 next = StateOf(
      {state,
       {ids.begin() + static_cast<int64>(num_frames), ids.end()},
       {words.begin() + (takes_word && !words.empty() ? 1 : 0), words.end()}});
  output_.AddArcToLastState({label, next, weight});
}

size_t ArcAligner::EndOfPhone(const Position &here, size_t first) {
  const std::vector<int32> &ids = here.ids;
  size_t frame = first;
  while (frame < ids.size() && !model_.IsFinal(ids[frame])) ++frame;
  if (frame == ids.size()) return 0;
  if (model_.TransitionIdToPhone(ids[frame]) !=
      model_.TransitionIdToPhone(ids[first]))
    fits_ = false;
  ++frame;
  if (!reorder_) return frame;
  while (frame < ids.size() && model_.IsSelfLoop(ids[frame])) ++frame;
  return frame < ids.size() || here.AtEnd() ? frame : 0;
}

}  // namespace cortado
}  // namespace kaldi
