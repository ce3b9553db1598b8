#include "nnet3plan/chunk-options.h"

#include "nnet3/component-support.h"
#include "nnet3/nnet-computation-options.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

void NnetChunkOptions::Register(OptionsItf *options) {
  options->Register("frame-subsampling-factor", &frame_subsampling_factor,
                    "Input frames for each output frame; 3 for chain models");
  options->Register(
      "frames-per-chunk", &frames_per_chunk,
      "Input frames that are computed together, with one i-vector");
  options->Register(
      "extra-left-context", &extra_left_context,
      "Frames before each chunk, beyond those that the network needs");
  options->Register(
      "extra-right-context", &extra_right_context,
      "Frames after each chunk, beyond those that the network needs");
  options->Register(
      "extra-left-context-initial", &extra_left_context_initial,
      "If not negative, --extra-left-context for the first chunk");
  options->Register(
      "extra-right-context-final", &extra_right_context_final,
      "If not negative, --extra-right-context for the last chunk");
  RegisterIgnoredComputationOptions(options);
}

void NnetChunkOptions::Check() const {
  CheckContext("--extra-left-context", extra_left_context);
  CheckContext("--extra-right-context", extra_right_context);
  CheckOptionalContext("--extra-left-context-initial",
                       extra_left_context_initial);
  CheckOptionalContext("--extra-right-context-final",
                       extra_right_context_final);
}

ExtraContext NnetChunkOptions::ExtraContextOf(bool is_first,
                                              bool is_last) const {
  return {is_first && extra_left_context_initial >= 0
              ? extra_left_context_initial
              : extra_left_context,
          is_last && extra_right_context_final >= 0 ? extra_right_context_final
                                                    : extra_right_context};
}

void RegisterIgnoredComputationOptions(OptionsItf *options) {
  static NnetComputationOptions limits_on_derivatives;
  limits_on_derivatives.Register(options);
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
