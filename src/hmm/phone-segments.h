// An alignment as a sequence of phones.

#pragma once

#include <map>
#include <string>
#include <vector>

#include "hmm/transition-model.h"
#include "tree/context-dep.h"

namespace kaldi {
inline namespace cortado {

struct PhoneSegment {
  int32 phone;
  int32 first_frame;
  int32 num_frames;
};

// Whether self-loops follow the forward transitions of their states.
bool IsReordered(const TransitionModel &model, Span<const int32> alignment);

// False if some phone does not run from its HMM's start to its end.
bool SplitToPhones(const TransitionModel &model, Span<const int32> alignment,
                   std::vector<PhoneSegment> *segments);

// The phones around segments[index], with 0 beyond the ends.
std::vector<int32> ContextWindow(const std::vector<PhoneSegment> &segments,
                                 size_t index, int32 width,
                                 int32 central_position);

// The transition state that a tree gives one HMM state of the window's central
// phone. Throws if it has none.
int32 TransitionStateInContext(const ContextDependency &tree,
                               const TransitionModel &model,
                               const std::vector<int32> &window,
                               int32 hmm_state);

// From lines of an old phone and a new one. Without a file, phones stay.
class PhoneMap {
 public:
  explicit PhoneMap(const std::string &rxfilename = "");
  // These throw if the file lacks a phone.
  int32 Mapped(int32 phone) const;
  void Apply(std::vector<PhoneSegment> *segments) const;

 private:
  std::string rxfilename_;
  std::map<int32, int32> phones_;
};

}  // namespace cortado
}  // namespace kaldi
