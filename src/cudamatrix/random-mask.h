// The masks of dropout and SpecAugment. Each element follows from a seed in
// device memory, so a captured graph draws new masks when the seed changes, and
// both devices draw the same ones.

#pragma once

#include "device/stream.h"
#include "matrix/matrix-view.h"

namespace kaldi {
inline namespace cortado {

struct RandomMask {
  enum Kind {
    kBinary,      // 0 with probability `proportion`, else `kept_value`
    kContinuous,  // uniform in 1 +- 2 * proportion
    // Each row zeroes up to `proportion` of a block, in up to `limit` bands.
    kColumnBands,
    // Each sequence zeroes about `proportion` of its steps, in runs of up to
    // `limit`.
    kStepRuns,
  } kind = kBinary;
  float proportion = 0;
  float kept_value = 1;
  int32 limit = 1;
  int32 block_dim = 1;  // the mask repeats after this many columns
  uint64 salt = 0;      // distinguishes the masks that share a seed
};

// Sets `*device_seed` in stream order.
void StoreSeed(const Stream &stream, uint64 seed, uint64 *device_seed);

// Row step * step_rows + n of `mask` belongs to sequence n.
void DrawMask(const Stream &stream, const RandomMask &spec, const uint64 *seed,
              int32 step_rows, MatrixView<float> mask);

}  // namespace cortado
}  // namespace kaldi
