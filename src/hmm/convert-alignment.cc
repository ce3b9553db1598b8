#include "hmm/convert-alignment.h"

#include <algorithm>

#include "base/kaldi-error.h"

namespace kaldi {
inline namespace cortado {

namespace {

using Hmm = HmmTopology::TopologyEntry;

// One frame: an HMM state and the index of the transition taken from it. In a
// path, self-loops come before the transition that leaves their state.
using Step = std::pair<int32, int32>;

bool SameShape(const Hmm &a, const Hmm &b) {
  const auto same_target = [](const auto &x, const auto &y) {
    return x.first == y.first;
  };
  return std::equal(a.begin(), a.end(), b.begin(), b.end(),
                    [&](const auto &x, const auto &y) {
                      return (x.forward_pdf_class == kNoPdf) ==
                                 (y.forward_pdf_class == kNoPdf) &&
                             std::equal(x.transitions.begin(),
                                        x.transitions.end(),
                                        y.transitions.begin(),
                                        y.transitions.end(), same_target);
                    });
}

// Which states can reach the end in exactly so many frames.
class Feasibility {
 public:
  Feasibility(const Hmm &hmm, int32 most_frames)
      : hmm_(hmm), can_end_((most_frames + size_t{1}) * hmm.size()) {
    can_end_[hmm.size() - 1] = true;
    for (int32 frames = 0; frames <= most_frames; ++frames) {
      // States that emit nothing may lead to each other in any order.
      for (bool changed = true; std::exchange(changed, false);) {
        for (int32 state = 0; state < static_cast<int32>(hmm.size()); ++state) {
          for (const auto &transition : hmm[state].transitions) {
            if (CanEnd(state, frames) ||
                !CanEnd(transition.first, frames - FramesIn(state)))
              continue;
            can_end_[frames * hmm.size() + state] = true;
            changed = true;
          }
        }
      }
    }
  }

  int32 FramesIn(int32 state) const {
    return hmm_[state].forward_pdf_class == kNoPdf ? 0 : 1;
  }
  bool CanEnd(int32 state, int32 frames) const {
    return frames >= 0 && can_end_[frames * hmm_.size() + state];
  }

 private:
  const Hmm &hmm_;
  std::vector<bool> can_end_;
};

int32 ShortestLength(const Hmm &hmm) {
  const auto most = static_cast<int32>(hmm.size());
  const Feasibility feasible(hmm, most);
  int32 length = 0;
  while (length < most && !feasible.CanEnd(0, length)) ++length;
  return length;
}

std::optional<std::vector<Step>> RandomPath(const Hmm &hmm, int32 length,
                                            Rng *rng) {
  const Feasibility feasible(hmm, length);
  if (!feasible.CanEnd(0, length)) return std::nullopt;
  std::vector<Step> path;
  std::vector<int32> choices;
  for (int32 state = 0; length > 0;) {
    length -= feasible.FramesIn(state);
    choices.clear();
    for (size_t i = 0; i < hmm[state].transitions.size(); ++i)
      if (feasible.CanEnd(hmm[state].transitions[i].first, length))
        choices.push_back(static_cast<int32>(i));
    const int32 index = choices[rng->Bits() % choices.size()];
    if (feasible.FramesIn(state) == 1) path.emplace_back(state, index);
    state = hmm[state].transitions[index].first;
  }
  return path;
}

// Moves each forward transition from after its self-loops to before them.
// Applied to a path that is read backwards, it does the opposite.
template <typename Iterator>
void PutLoopsLast(const Hmm &hmm, Iterator first, Iterator end) {
  for (Iterator step = first; step != end; ++step) {
    if (hmm[step->first].transitions[step->second].first == step->first)
      continue;
    std::iter_swap(first, step);
    first = step + 1;
  }
}

// A phone that is too short takes frames from the nearest that can spare them.
std::optional<std::vector<int32>> NewLengths(
    const AlignmentConverter &how, const std::vector<PhoneSegment> &segments,
    int32 shift) {
  std::vector<int32> lengths, shortest;
  for (const PhoneSegment &segment : segments) {
    const int32 begin = segment.first_frame + shift;
    lengths.push_back((begin + segment.num_frames) / how.subsampling -
                      begin / how.subsampling);
    shortest.push_back(ShortestLength(
        how.new_model.GetTopo().TopologyForPhone(segment.phone)));
  }
  for (size_t i = 0; i < lengths.size(); ++i) {
    for (size_t distance = 1; lengths[i] < shortest[i]; ++distance) {
      if (distance >= lengths.size()) return std::nullopt;
      for (const size_t other : {i - distance, i + distance}) {
        if (other >= lengths.size()) continue;
        const int32 taken =
            std::max(0, std::min(shortest[i] - lengths[i],
                                 lengths[other] - shortest[other]));
        lengths[other] -= taken;
        lengths[i] += taken;
      }
    }
  }
  return lengths;
}

std::optional<std::vector<int32>> ConvertShifted(
    const AlignmentConverter &how, const std::vector<int32> &alignment,
    const std::vector<PhoneSegment> &segments, int32 shift, Rng *rng) {
  const std::optional<std::vector<int32>> lengths =
      NewLengths(how, segments, shift);
  if (!lengths) return std::nullopt;
  const bool was_reordered = IsReordered(how.old_model, alignment);
  std::vector<int32> result;
  for (size_t i = 0; i < segments.size(); ++i) {
    const Span<const int32> ids(&alignment[segments[i].first_frame],
                                segments[i].num_frames);
    const Hmm &hmm =
        how.new_model.GetTopo().TopologyForPhone(segments[i].phone);
    const Hmm &old_hmm = how.old_model.GetTopo().TopologyForPhone(
        how.old_model.TransitionIdToPhone(ids[0]));
    std::optional<std::vector<Step>> path(std::in_place);
    if ((*lengths)[i] == segments[i].num_frames && SameShape(hmm, old_hmm)) {
      for (const int32 id : ids)
        path->emplace_back(how.old_model.TransitionIdToHmmState(id),
                           how.old_model.TransitionIdToTransitionIndex(id));
      if (was_reordered) PutLoopsLast(hmm, path->rbegin(), path->rend());
    } else if (path = RandomPath(hmm, (*lengths)[i], rng); !path) {
      return std::nullopt;
    }
    if (how.reorder) PutLoopsLast(hmm, path->begin(), path->end());
    const std::vector<int32> window =
        ContextWindow(segments, i, how.new_tree.ContextWidth(),
                      how.new_tree.CentralPosition());
    std::vector<int32> states(hmm.size());
    for (const auto &[hmm_state, index] : *path) {
      if (states[hmm_state] == 0)
        states[hmm_state] = TransitionStateInContext(
            how.new_tree, how.new_model, window, hmm_state);
      result.push_back(
          how.new_model.PairToTransitionId(states[hmm_state], index));
    }
  }
  return result;
}

}  // namespace

std::optional<std::vector<int32>> AlignmentConverter::Convert(
    const std::vector<int32> &alignment, Rng *rng) const {
  if (subsampling < 1)
    KALDI_ERR << "--frame-subsampling-factor must be positive, not "
              << subsampling << '.';
  std::vector<PhoneSegment> segments;
  if (!SplitToPhones(old_model, alignment, &segments)) return std::nullopt;
  phone_map.Apply(&segments);
  if (!repeat_frames)
    return ConvertShifted(*this, alignment, segments, subsampling - 1, rng);
  std::vector<int32> result(alignment.size());
  for (int32 phase = 0; phase < subsampling; ++phase) {
    const std::optional<std::vector<int32>> part = ConvertShifted(
        *this, alignment, segments, subsampling - 1 - phase, rng);
    if (!part) return std::nullopt;
    for (size_t i = 0; i < part->size(); ++i)
      result[i * subsampling + phase] = (*part)[i];
  }
  return result;
}

}  // namespace cortado
}  // namespace kaldi
