#include "hmm/phone-segments.h"

#include "base/kaldi-error.h"
#include "util/integer-lists.h"

namespace kaldi {
inline namespace cortado {

bool IsReordered(const TransitionModel &model, Span<const int32> alignment) {
  for (size_t t = 0; t < alignment.size; ++t) {
    if (!model.IsSelfLoop(alignment[t])) continue;
    const int32 state = model.TransitionIdToTransitionState(alignment[t]);
    if (t == 0 ||
        model.TransitionIdToTransitionState(alignment[t - 1]) != state)
      return false;
    if (t + 1 == alignment.size ||
        model.TransitionIdToTransitionState(alignment[t + 1]) != state)
      return true;
  }
  return false;
}

bool SplitToPhones(const TransitionModel &model, Span<const int32> alignment,
                   std::vector<PhoneSegment> *segments) {
  const bool reordered = IsReordered(model, alignment);
  segments->clear();
  bool complete = true;
  for (size_t end = 0; end < alignment.size;) {
    const size_t begin = end;
    const int32 phone = model.TransitionIdToPhone(alignment[begin]);
    const auto phone_goes_on = [&] {
      return end < alignment.size &&
             model.TransitionIdToPhone(alignment[end]) == phone;
    };
    bool ended = false;
    while (!ended && phone_goes_on()) ended = model.IsFinal(alignment[end++]);
    while (reordered && phone_goes_on() && model.IsSelfLoop(alignment[end]))
      ++end;
    const bool starts_silently =
        model.GetTopo().TopologyForPhone(phone)[0].forward_pdf_class == kNoPdf;
    complete = complete && ended &&
               (starts_silently ||
                model.TransitionIdToHmmState(alignment[begin]) == 0);
    segments->push_back(
        {phone, static_cast<int32>(begin), static_cast<int32>(end - begin)});
  }
  return complete;
}

std::vector<int32> ContextWindow(const std::vector<PhoneSegment> &segments,
                                 size_t index, int32 width,
                                 int32 central_position) {
  std::vector<int32> window(width);
  for (int32 i = 0; i < width; ++i) {
    const size_t place =
        index + i - central_position;  // wraps around before the start
    if (place < segments.size()) window[i] = segments[place].phone;
  }
  return window;
}

int32 TransitionStateInContext(const ContextDependency &tree,
                               const TransitionModel &model,
                               const std::vector<int32> &window,
                               int32 hmm_state) {
  const int32 phone = window[tree.CentralPosition()];
  const HmmTopology::HmmState &state =
      model.GetTopo().TopologyForPhone(phone)[hmm_state];
  int32 forward_pdf = 0, self_loop_pdf = 0;
  if (!tree.Compute(window, state.forward_pdf_class, &forward_pdf) ||
      !tree.Compute(window, state.self_loop_pdf_class, &self_loop_pdf))
    KALDI_ERR << "The tree has no pdf for phone " << phone
              << "; use the tree and the lang directory of this model.";
  return model.TupleToTransitionState(phone, hmm_state, forward_pdf,
                                      self_loop_pdf);
}

PhoneMap::PhoneMap(const std::string &rxfilename) : rxfilename_(rxfilename) {
  if (rxfilename.empty()) return;
  for (const std::vector<int32> &line : ReadIntegerLines(rxfilename))
    if (line.size() != 2 || !phones_.emplace(line[0], line[1]).second)
      KALDI_ERR << "Each line of " << rxfilename
                << " must be another old phone and its new one.";
}

int32 PhoneMap::Mapped(int32 phone) const {
  if (rxfilename_.empty()) return phone;
  const auto found = phones_.find(phone);
  if (found == phones_.end())
    KALDI_ERR << "Phone " << phone << " is not in " << rxfilename_
              << "; add it.";
  return found->second;
}

void PhoneMap::Apply(std::vector<PhoneSegment> *segments) const {
  for (PhoneSegment &segment : *segments) segment.phone = Mapped(segment.phone);
}

}  // namespace cortado
}  // namespace kaldi
