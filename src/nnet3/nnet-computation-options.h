#pragma once

#include <limits>

#include "util/options-itf.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

// The flags of Kaldi's graph compiler: --optimization.*, --computation.debug
// and --debug-computation. Only the limits on derivatives change results; the
// rest are accepted and ignored.
struct NnetComputationOptions {
  // Derivatives at times outside these limits count as zero.
  int32 min_deriv_time = std::numeric_limits<int32>::min();
  int32 max_deriv_time = std::numeric_limits<int32>::max();
  // If set, replaces max_deriv_time by this plus the last output time.
  int32 max_deriv_time_relative = std::numeric_limits<int32>::max();

  void Register(OptionsItf *options);

  int32 MaxDerivTime(int32 last_output_time) const;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
