#include "cudamatrix/activation.h"

#include "base/random.h"
#include "cudamatrix/column-sums.h"

namespace kaldi {
inline namespace cortado {

namespace {

// With y = f(input) and g = mask * output_deriv, the derivative with respect to
// y is kGain * g + kFeedback * y + kShift, and self-repair adds
// kRepairShift + kRepairGain * y to the one with respect to the input.
enum MemoRow {
  kScale,
  kOffset,
  kSumY,
  kSumYY,
  kSumG,
  kSumGY,
  kSumGG,
  kGain,
  kFeedback,
  kShift,
  kRepairShift,
  kRepairGain,
  kPartialSums
};

template <Nonlinearity kFunction>
KALDI_HD float Apply(float x) {
  if (kFunction == Nonlinearity::kRectifier) return x < 0.0f ? 0.0f : x;
  if (kFunction == Nonlinearity::kSigmoid) return 1.0f / (1.0f + expf(-x));
  if (kFunction == Nonlinearity::kTanh) return tanhf(x);
  return x;
}

template <Nonlinearity kFunction>
KALDI_HD float SlopeAtValue(float y) {
  if (kFunction == Nonlinearity::kRectifier) return y > 0.0f ? 1.0f : 0.0f;
  if (kFunction == Nonlinearity::kSigmoid) return y * (1.0f - y);
  if (kFunction == Nonlinearity::kTanh) return 1.0f - y * y;
  return 1.0f;
}

// The row that row `r` reads through a table of steps; negative for none.
KALDI_HD inline int32 RowThrough(const int32 *steps, int32 step_rows, int32 r) {
  return steps[r / step_rows] * step_rows + r % step_rows;
}

template <typename T, int kWidth, Nonlinearity kFunction>
KALDI_HD Pack<kWidth> LoadValues(const Activation &a, int32 r, int32 c) {
  auto y = Pack<kWidth>::Load(&a.input.As<T>()(r, c));
  for (int i = 0; i < kWidth; ++i) y[i] = Apply<kFunction>(y[i]);
  return y;
}

template <int kWidth>
KALDI_HD Pack<kWidth> Masked(const Activation &a, int32 r, int32 c,
                             const Pack<kWidth> &values) {
  if (!a.mask_steps) return values;
  auto mask =
      Pack<kWidth>::Load(&a.mask(RowThrough(a.mask_steps, a.step_rows, r), c));
  for (int i = 0; i < kWidth; ++i) mask[i] *= values[i];
  return mask;
}

template <typename T, int kWidth, Nonlinearity kFunction>
struct ForwardTerms {
  Activation a;
  KALDI_HD void AddTo(int32 r, int32 c, ColumnTerms<kWidth> *total) const {
    const auto y = LoadValues<T, kWidth, kFunction>(a, r, c);
    for (int i = 0; i < kWidth; ++i) {
      total->quantities[0][i] += y[i];
      total->quantities[1][i] += y[i] * y[i];
      total->quantities[2][i] += SlopeAtValue<kFunction>(y[i]);
    }
  }
};

template <typename T, int kWidth, Nonlinearity kFunction>
struct BackwardTerms {
  Activation a;
  MatrixView<T> output_deriv;
  KALDI_HD void AddTo(int32 r, int32 c, ColumnTerms<kWidth> *total) const {
    const auto y = LoadValues<T, kWidth, kFunction>(a, r, c);
    const auto g = Masked(a, r, c, Pack<kWidth>::Load(&output_deriv(r, c)));
    for (int i = 0; i < kWidth; ++i) {
      total->quantities[0][i] += g[i];
      total->quantities[1][i] += g[i] * y[i];
      total->quantities[2][i] += g[i] * g[i];
    }
  }
};

bool NeedsSums(const Activation &a) {
  return a.batch_norm.block_dim > 0 || !a.nonlinearity_stats.Empty();
}
KALDI_HD inline int32 PoolingPeriod(const Activation &a) {
  return a.batch_norm.block_dim > 0 ? a.batch_norm.block_dim : a.input.cols;
}
KALDI_HD inline double PooledCount(const Activation &a) {
  const int32 blocks = a.input.cols / PoolingPeriod(a);
  return static_cast<double>(a.input.rows) * blocks;
}
PartialSums PartialSumsOf(const Activation &a) {
  return {a.memo.RowData(kPartialSums), a.input.rows, a.input.cols};
}

// One warp for each set of pooled columns.
void FinishForwardSums(const Stream &stream, const Activation &a,
                       const PartialSums &sums) {
  const int32 period = PoolingPeriod(a);
  KALDI_FOR_EACH_WARP(
      stream, period, (Warp warp) {
        double sum = 0, sum_squares = 0;
        for (int32 c = warp.item; c < a.input.cols; c += period) {
          const double y = sums.Total(warp, 0, c), yy = sums.Total(warp, 1, c),
                       slopes = sums.Total(warp, 2, c);
          sum += y;
          sum_squares += yy;
          if (warp.lane != 0) continue;
          a.memo(kSumY, c) = static_cast<float>(y);
          a.memo(kSumYY, c) = static_cast<float>(yy);
          if (!a.adds_nonlinearity_stats) continue;
          a.nonlinearity_stats(kValueSum, c) += y;
          a.nonlinearity_stats(kSlopeSum, c) += slopes;
          a.nonlinearity_stats(kForwardCount, c) += a.input.rows;
        }
        const Activation::BatchNorm &norm = a.batch_norm;
        if (norm.block_dim == 0) return;
        const double count = PooledCount(a), mean = sum / count,
                     variance = sum_squares / count - mean * mean;
        const double scale =
            norm.target_rms /
            sqrt((variance < 0 ? 0.0 : variance) + norm.epsilon);
        for (int32 c = warp.item + warp.lane * period; c < a.input.cols;
             c += Warp::kSize * period) {
          a.memo(kScale, c) = static_cast<float>(scale);
          a.memo(kOffset, c) = static_cast<float>(-mean * scale);
        }
        if (warp.lane != 0 || norm.stats.Empty()) return;
        norm.stats(kBatchSum, warp.item) += sum;
        norm.stats(kBatchSumSquares, warp.item) += sum_squares;
        norm.stats(kBatchCount, warp.item) += count;
      });
}

KALDI_HD inline void PlanSelfRepair(const Activation &a, int32 c) {
  a.memo(kRepairShift, c) = a.memo(kRepairGain, c) = 0.0f;
  const Activation::SelfRepair &repair = a.repair;
  if (a.nonlinearity_stats.Empty() || !repair.seed) return;
  const MatrixView<double> &stats = a.nonlinearity_stats;
  const bool is_first_block = c < repair.block_dim;
  if (is_first_block) stats(kTimesChecked, c) += 1;
  if (repair.scale == 0 || stats(kForwardCount, c) == 0 ||
      (RandomBits(*repair.seed, repair.salt) & 1) != 0)
    return;
  double slopes = 0, count = 0;
  for (int32 pooled = c % repair.block_dim; pooled < a.input.cols;
       pooled += repair.block_dim) {
    slopes += stats(kSlopeSum, pooled);
    count += stats(kForwardCount, pooled);
  }
  const bool too_flat = slopes <= repair.lower_threshold * count;
  const bool too_linear = a.function == Nonlinearity::kRectifier &&
                          slopes > repair.upper_threshold * count;
  if (!too_flat && !too_linear) return;
  if (is_first_block) stats(kTimesRepaired, c) += 1;
  const float strength = 2.0f * repair.scale;  // it runs half the time
  if (a.function == Nonlinearity::kRectifier) {
    a.memo(kRepairShift, c) = too_flat ? strength : -strength;
  } else if (a.function == Nonlinearity::kSigmoid) {
    a.memo(kRepairShift, c) = strength;
    a.memo(kRepairGain, c) = -2.0f * strength;
  } else {
    a.memo(kRepairGain, c) = -strength;
  }
}

KALDI_HD inline void SetDerivCoefficients(const Activation &a, int32 c,
                                          double gain, double feedback,
                                          double shift) {
  const MatrixView<float> &memo = a.memo;
  memo(kGain, c) = static_cast<float>(gain);
  memo(kFeedback, c) = static_cast<float>(feedback);
  memo(kShift, c) = static_cast<float>(shift);
  PlanSelfRepair(a, c);
  if (!a.adds_nonlinearity_stats) return;
  // The sum over rows of (gain * g + feedback * y + shift) squared.
  const double squares = gain * gain * memo(kSumGG, c) +
                         feedback * feedback * memo(kSumYY, c) +
                         shift * shift * a.input.rows;
  const double products = gain * feedback * memo(kSumGY, c) +
                          gain * shift * memo(kSumG, c) +
                          feedback * shift * memo(kSumY, c);
  a.nonlinearity_stats(kDerivSumSquares, c) +=
      fmax(squares + 2 * products, 0.0);
  a.nonlinearity_stats(kBackwardCount, c) += a.input.rows;
}

// One warp for each set of pooled columns.
void FinishBackwardSums(const Stream &stream, const Activation &a,
                        const PartialSums &sums) {
  const int32 period = PoolingPeriod(a);
  KALDI_FOR_EACH_WARP(
      stream, period, (Warp warp) {
        double sum_g = 0, sum_gy = 0;
        for (int32 c = warp.item; c < a.input.cols; c += period) {
          const double g = sums.Total(warp, 0, c), gy = sums.Total(warp, 1, c),
                       gg = sums.Total(warp, 2, c);
          sum_g += g;
          sum_gy += gy;
          if (warp.lane != 0) continue;
          a.memo(kSumG, c) = static_cast<float>(g);
          a.memo(kSumGY, c) = static_cast<float>(gy);
          a.memo(kSumGG, c) = static_cast<float>(gg);
        }
        warp.Sync();
        double gain = a.fixed_scale ? a.fixed_scale[warp.item] : 1.0,
               feedback = 0, shift = 0;
        if (a.batch_norm.block_dim > 0) {
          // With u the normalised value, the derivative is
          // scale * (g - mean(g) - u * mean(g * u)).
          gain = a.memo(kScale, warp.item);
          const double count = PooledCount(a),
                       u_scale = gain / a.batch_norm.target_rms,
                       u_offset =
                           a.memo(kOffset, warp.item) / a.batch_norm.target_rms;
          const double mean_gu = (u_scale * sum_gy + u_offset * sum_g) / count;
          feedback = -gain * mean_gu * u_scale;
          shift = -gain * (sum_g / count + mean_gu * u_offset);
        }
        for (int32 c = warp.item + warp.lane * period; c < a.input.cols;
             c += Warp::kSize * period)
          SetDerivCoefficients(a, c, gain, feedback, shift);
      });
}

template <typename T, int kWidth, Nonlinearity kFunction>
void Forward(const Stream &stream, const Activation &a, AnyMatrix output) {
  using Values = Pack<kWidth>;
  if (NeedsSums(a)) {
    const PartialSums sums = PartialSumsOf(a);
    SumColumns<kWidth>(stream, a.input.rows,
                       ForwardTerms<T, kWidth, kFunction>{a}, sums);
    FinishForwardSums(stream, a, sums);
  }
  const bool normalizes = a.batch_norm.block_dim > 0;
  const float *scales = normalizes ? a.memo.RowData(kScale) : a.fixed_scale;
  const float *offsets = normalizes ? a.memo.RowData(kOffset) : a.fixed_offset;
  KALDI_FOR_EACH(
      stream, output.rows, output.cols / kWidth, (int32 r, int32 pack) {
        const int32 c = pack * kWidth,
                    bypass_row = a.bypass_steps ? RowThrough(a.bypass_steps,
                                                             a.step_rows, r)
                                                : -1;
        const Values bypass =
            bypass_row >= 0 ? Values::Load(&a.bypass.As<T>()(bypass_row, c))
                            : Values::Filled(0);
        Values y = LoadValues<T, kWidth, kFunction>(a, r, c);
        if (scales) {
          const Values scale = Values::Load(scales + c),
                       offset = Values::Load(offsets + c);
          for (int i = 0; i < kWidth; ++i) y[i] = y[i] * scale[i] + offset[i];
        }
        y = Masked(a, r, c, y);
        y.AddScaled(a.bypass_scale, bypass);
        y.Store(&output.As<T>()(r, c));
      });
}

template <typename T, int kWidth, Nonlinearity kFunction>
void Backward(const Stream &stream, const Activation &a,
              const ActivationDerivs &derivs) {
  using Values = Pack<kWidth>;
  const bool has_coefficients = NeedsSums(a);
  if (has_coefficients) {
    const PartialSums sums = PartialSumsOf(a);
    SumColumns<kWidth>(
        stream, a.input.rows,
        BackwardTerms<T, kWidth, kFunction>{a, derivs.output_deriv.As<T>()},
        sums);
    FinishBackwardSums(stream, a, sums);
  }
  KALDI_FOR_EACH(
      stream, a.input.rows, a.input.cols / kWidth, (int32 r, int32 pack) {
        const int32 c = pack * kWidth;
        const Values output_deriv =
                         Values::Load(&derivs.output_deriv.As<T>()(r, c)),
                     y = LoadValues<T, kWidth, kFunction>(a, r, c);
        Values d = Masked(a, r, c, output_deriv);
        if (has_coefficients) {
          const Values gain = Values::Load(&a.memo(kGain, c)),
                       feedback = Values::Load(&a.memo(kFeedback, c)),
                       shift = Values::Load(&a.memo(kShift, c));
          const Values repair_shift = Values::Load(&a.memo(kRepairShift, c)),
                       repair_gain = Values::Load(&a.memo(kRepairGain, c));
          for (int i = 0; i < kWidth; ++i)
            d[i] = SlopeAtValue<kFunction>(y[i]) *
                       (gain[i] * d[i] + feedback[i] * y[i] + shift[i]) +
                   repair_shift[i] + repair_gain[i] * y[i];
        } else {
          const Values gain = a.fixed_scale ? Values::Load(a.fixed_scale + c)
                                            : Values::Filled(1);
          for (int i = 0; i < kWidth; ++i)
            d[i] *= SlopeAtValue<kFunction>(y[i]) * gain[i];
        }
        d.Store(&derivs.input_deriv.As<T>()(r, c));
        const int32 bypass_row =
            derivs.bypass_deriv.Empty()
                ? -1
                : RowThrough(a.bypass_steps, a.step_rows, r);
        if (bypass_row < 0) return;
        T *target = &derivs.bypass_deriv.As<T>()(bypass_row, c);
        Values sum = derivs.adds_to_bypass_deriv ? Values::Load(target)
                                                 : Values::Filled(0);
        sum.AddScaled(a.bypass_scale, output_deriv);
        sum.Store(target);
      });
}

struct Kernels {
  void (*forward)(const Stream &, const Activation &, AnyMatrix);
  void (*backward)(const Stream &, const Activation &,
                   const ActivationDerivs &);
};

template <typename T, int kWidth, Nonlinearity kFunction>
constexpr Kernels kKernels = {Forward<T, kWidth, kFunction>,
                              Backward<T, kWidth, kFunction>};

template <Nonlinearity kFunction>
Kernels KernelsFor(Element element, bool wide) {
  if (element == Element::kBfloat) return kKernels<Bfloat, 8, kFunction>;
  return wide ? kKernels<float, 4, kFunction> : kKernels<float, 1, kFunction>;
}

Kernels ChooseKernels(const Activation &a,
                      std::initializer_list<AnyMatrix> others) {
  const Element element = a.input.element;
  const int32 width = element == Element::kBfloat ? 8 : 4;
  bool wide = a.input.HoldsPacksOf(width) && a.bypass.HoldsPacksOf(width) &&
              AnyMatrix(a.mask).HoldsPacksOf(width);
  for (const AnyMatrix &other : others) {
    KALDI_ASSERT(other.Empty() || other.element == element);
    wide = wide && other.HoldsPacksOf(width);
  }
  KALDI_ASSERT(wide || element == Element::kFloat);
  switch (a.function) {
    case Nonlinearity::kRectifier:
      return KernelsFor<Nonlinearity::kRectifier>(element, wide);
    case Nonlinearity::kSigmoid:
      return KernelsFor<Nonlinearity::kSigmoid>(element, wide);
    case Nonlinearity::kTanh:
      return KernelsFor<Nonlinearity::kTanh>(element, wide);
    default:
      return KernelsFor<Nonlinearity::kIdentity>(element, wide);
  }
}

}  // namespace

int32 ActivationMemoRows() {
  return kPartialSums + kNumColumnSums * kMaxRowGroups;
}

void ActivationForward(const Stream &stream, const Activation &activation,
                       AnyMatrix output) {
  ChooseKernels(activation, {output}).forward(stream, activation, output);
}

void ActivationBackward(const Stream &stream, const Activation &activation,
                        const ActivationDerivs &derivs) {
  ChooseKernels(activation,
                {derivs.output_deriv, derivs.input_deriv, derivs.bypass_deriv})
      .backward(stream, activation, derivs);
}

}  // namespace cortado
}  // namespace kaldi
