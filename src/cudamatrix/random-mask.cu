#include "cudamatrix/random-mask.h"

#include "base/random.h"
#include "device/kernel.h"

namespace kaldi {
inline namespace cortado {

namespace {

// Draw number `index` of a stream, uniform over 0 to count - 1.
KALDI_HD inline int32 DrawBelow(uint64 draws, int32 index, int32 count) {
  return static_cast<int32>(((RandomBits(draws, index) >> 32) * count) >> 32);
}

// One band that wraps around is zeroed. Each further band comes from reversing
// a random range of columns, which keeps the number of zeros.
KALDI_HD inline bool InZeroedBand(const RandomMask &spec, uint64 draws,
                                  int32 col) {
  const int32 dim = spec.block_dim;
  const int32 width =
      DrawBelow(draws, 0,
                1 + static_cast<int32>(
                        lroundf(spec.proportion * static_cast<float>(dim))));
  const int32 start = DrawBelow(draws, 1, dim),
              reversals = DrawBelow(draws, 2, spec.limit);
  for (int32 i = 0; i < reversals; ++i) {
    const int32 one_end = DrawBelow(draws, 3 + 2 * i, dim),
                other_end = DrawBelow(draws, 4 + 2 * i, dim);
    if (int64{col - one_end} * (col - other_end) <= 0)
      col = one_end + other_end - col;
  }
  return (col - start + dim) % dim < width;
}

// Zeroed and kept runs alternate, with lengths in the ratio that gives the
// wanted proportion.
KALDI_HD inline bool InZeroedRun(const RandomMask &spec, uint64 draws,
                                 int32 step) {
  const float kept_frames =
      static_cast<float>(spec.limit) * (1 - spec.proportion) / spec.proportion;
  const auto max_kept =
      static_cast<int32>(fminf(fmaxf(kept_frames, 1.0f), 1e9f));
  bool zeroed = UniformFromBits(RandomBits(draws, 0)) < spec.proportion;
  for (int32 run = 1;; ++run, zeroed = !zeroed) {
    step -= 1 + DrawBelow(draws, run, zeroed ? spec.limit : max_kept);
    if (step < 0) return zeroed;
  }
}

}  // namespace

void StoreSeed(const Stream &stream, uint64 seed, uint64 *device_seed) {
  KALDI_FOR_EACH(
      stream, 1, 1, (int32, int32) { *device_seed = seed; });
}

void DrawMask(const Stream &stream, const RandomMask &spec, const uint64 *seed,
              int32 step_rows, MatrixView<float> mask) {
  KALDI_FOR_EACH(
      stream, mask.rows, mask.cols, (int32 r, int32 c) {
        const bool by_sequence = spec.kind == RandomMask::kStepRuns;
        const uint64 draws = RandomBits(RandomBits(*seed, spec.salt),
                                        by_sequence ? r % step_rows : r);
        const int32 col = c % spec.block_dim;
        if (by_sequence) {
          mask(r, c) = InZeroedRun(spec, draws, r / step_rows) ? 0.0f : 1.0f;
        } else if (spec.kind == RandomMask::kColumnBands) {
          mask(r, c) = InZeroedBand(spec, draws, col) ? 0.0f : 1.0f;
        } else {
          const float uniform = UniformFromBits(RandomBits(draws, col));
          const float binary =
              uniform > spec.proportion ? spec.kept_value : 0.0f;
          mask(r, c) = spec.kind == RandomMask::kBinary
                           ? binary
                           : 1.0f + spec.proportion * (4.0f * uniform - 2.0f);
        }
      });
}

}  // namespace cortado
}  // namespace kaldi
