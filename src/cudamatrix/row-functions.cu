// Each kernel gives a row to a warp.
#include "cudamatrix/row-functions.h"

#include "cudamatrix/kernel-pack.h"
#include "cudamatrix/kernel-warp.h"

namespace kaldi {
inline namespace cortado {

namespace {

// 2^-66, which keeps the result for a row of zeros finite.
constexpr float kMeanSquareFloor = 1.3552527156068805e-20f;

KALDI_HD inline float RowDot(const Warp &warp, const float *x, const float *y,
                             int32 count) {
  float sum = 0;
  for (int32 c = warp.lane; c < count; c += Warp::kSize) sum += x[c] * y[c];
  return warp.Sum(sum);
}

template <int kWidth>
void Softmax(const Stream &stream, bool take_log, MatrixView<const float> input,
             MatrixView<float> output) {
  KALDI_FOR_EACH_WARP(
      stream, input.rows, (Warp warp) {
        using Values = Pack<kWidth>;
        const int32 first = warp.lane * kWidth, step = Warp::kSize * kWidth;
        const float *__restrict__ x = input.RowData(warp.item);
        float *__restrict__ y = output.RowData(warp.item);
        float largest = -INFINITY, sum = 0;
        for (int32 c = first; c < input.cols; c += step)
          for (const float value : Values::Load(x + c).elements)
            largest = value > largest ? value : largest;
        largest = warp.Max(largest);
        for (int32 c = first; c < input.cols; c += step)
          for (const float value : Values::Load(x + c).elements)
            sum += expf(value - largest);
        const float log_sum = logf(warp.Sum(sum));
        for (int32 c = first; c < input.cols; c += step) {
          Values values = Values::Load(x + c);
          // The floor keeps the log of a probability finite.
          for (float &value : values.elements)
            value = take_log ? value - largest - log_sum
                             : fmaxf(expf(value - largest - log_sum), 1e-20f);
          values.Store(y + c);
        }
      });
}

void SoftmaxBackward(const Stream &stream, MatrixView<const float> output,
                     MatrixView<const float> output_deriv,
                     MatrixView<float> input_deriv) {
  KALDI_FOR_EACH_WARP(
      stream, output.rows, (Warp warp) {
        const float *y = output.RowData(warp.item),
                    *g = output_deriv.RowData(warp.item);
        const float expected = RowDot(warp, y, g, output.cols);
        for (int32 c = warp.lane; c < output.cols; c += Warp::kSize)
          input_deriv(warp.item, c) = y[c] * (g[c] - expected);
      });
}

template <int kWidth>
void LogSoftmaxBackward(const Stream &stream, MatrixView<const float> output,
                        MatrixView<const float> output_deriv,
                        MatrixView<float> input_deriv) {
  KALDI_FOR_EACH_WARP(
      stream, output.rows, (Warp warp) {
        using Values = Pack<kWidth>;
        const int32 first = warp.lane * kWidth, step = Warp::kSize * kWidth;
        const float *__restrict__ y = output.RowData(warp.item);
        const float *__restrict__ g = output_deriv.RowData(warp.item);
        float *__restrict__ d = input_deriv.RowData(warp.item);
        float total = 0;
        for (int32 c = first; c < output.cols; c += step)
          for (const float value : Values::Load(g + c).elements) total += value;
        total = warp.Sum(total);
        for (int32 c = first; c < output.cols; c += step) {
          const Values log_probs = Values::Load(y + c);
          Values deriv = Values::Load(g + c);
          for (int i = 0; i < kWidth; ++i)
            deriv[i] -= total * expf(log_probs[i]);
          deriv.Store(d + c);
        }
      });
}

void Normalize(const Stream &stream, float target_rms,
               MatrixView<const float> input, MatrixView<float> output) {
  KALDI_FOR_EACH_WARP(
      stream, input.rows, (Warp warp) {
        const float *x = input.RowData(warp.item);
        const float mean_square = fmaxf(
            RowDot(warp, x, x, input.cols) / static_cast<float>(input.cols),
            kMeanSquareFloor);
        const float scale = target_rms / sqrtf(mean_square);
        for (int32 c = warp.lane; c < input.cols; c += Warp::kSize)
          output(warp.item, c) = scale * x[c];
        if (output.cols > input.cols && warp.lane == 0)
          output(warp.item, input.cols) = 0.5f * logf(mean_square);
      });
}

void NormalizeBackward(const Stream &stream, float target_rms,
                       MatrixView<const float> input,
                       MatrixView<const float> output_deriv,
                       MatrixView<float> input_deriv) {
  KALDI_FOR_EACH_WARP(
      stream, input.rows, (Warp warp) {
        const float *x = input.RowData(warp.item),
                    *g = output_deriv.RowData(warp.item);
        const float sum_squares = RowDot(warp, x, x, input.cols),
                    xg = RowDot(warp, x, g, input.cols);
        const float mean_square = sum_squares / static_cast<float>(input.cols);
        const bool floored = mean_square <= kMeanSquareFloor;
        const float scale =
            target_rms / sqrtf(fmaxf(mean_square, kMeanSquareFloor));
        const float log_deriv =
            output_deriv.cols > input.cols ? g[input.cols] : 0.0f;
        const float feedback =
            floored ? 0.0f : (log_deriv - scale * xg) / sum_squares;
        for (int32 c = warp.lane; c < input.cols; c += Warp::kSize)
          input_deriv(warp.item, c) = scale * g[c] + feedback * x[c];
      });
}

}  // namespace

void RowFunctionForward(const Stream &stream, RowFunction function,
                        MatrixView<const float> input,
                        MatrixView<float> output) {
  if (function.kind == RowFunction::kNormalize)
    return Normalize(stream, function.target_rms, input, output);
  const bool wide = HoldsWidePacks(input) && HoldsWidePacks(output);
  (wide ? Softmax<4> : Softmax<1>)(stream,
                                   function.kind == RowFunction::kLogSoftmax,
                                   input, output);
}

void RowFunctionBackward(const Stream &stream, RowFunction function,
                         MatrixView<const float> kept,
                         MatrixView<const float> output_deriv,
                         MatrixView<float> input_deriv) {
  const bool wide = HoldsWidePacks(kept) && HoldsWidePacks(output_deriv) &&
                    HoldsWidePacks(input_deriv);
  switch (function.kind) {
    case RowFunction::kSoftmax:
      return SoftmaxBackward(stream, kept, output_deriv, input_deriv);
    case RowFunction::kLogSoftmax:
      return (wide ? LogSoftmaxBackward<4>
                   : LogSoftmaxBackward<1>)(stream, kept, output_deriv,
                                            input_deriv);
    case RowFunction::kNormalize:
      return NormalizeBackward(stream, function.target_rms, kept, output_deriv,
                               input_deriv);
  }
}

}  // namespace cortado
}  // namespace kaldi
