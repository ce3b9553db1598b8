#include "nnet3/nnet-computation-options.h"

#include <algorithm>

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

void NnetComputationOptions::Register(OptionsItf *options) {
  options->RegisterIgnored("debug-computation", false);
  options->RegisterIgnored("computation.debug", false);

  PrefixedOptions optimization("optimization", options);
  optimization.Register(
      "min-deriv-time", &min_deriv_time,
      "In training, derivatives before this frame count as zero");
  optimization.Register(
      "max-deriv-time", &max_deriv_time,
      "In training, derivatives after this frame count as zero");
  optimization.Register(
      "max-deriv-time-relative", &max_deriv_time_relative,
      "Replaces max-deriv-time, counting from the last output frame");
  optimization.RegisterIgnored("memory-compression-level", 1);
  for (const char *name :
       {"allocate-from-other", "allow-left-merge", "allow-right-merge",
        "backprop-in-place", "consolidate-model-update", "convert-addition",
        "extend-matrices", "initialize-undefined", "move-sizing-commands",
        "optimize", "optimize-row-ops", "propagate-in-place",
        "remove-assignments", "snip-row-ops", "split-row-ops"})
    optimization.RegisterIgnored(name, true);
}

int32 NnetComputationOptions::MaxDerivTime(int32 last_output_time) const {
  using Limits = std::numeric_limits<int32>;
  if (max_deriv_time_relative == Limits::max()) return max_deriv_time;
  return static_cast<int32>(
      std::clamp<int64>(int64{last_output_time} + max_deriv_time_relative,
                        Limits::min(), Limits::max()));
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
