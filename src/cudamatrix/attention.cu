// One work item for each element written, which loops over a key, a value or
// the window.
#include "cudamatrix/attention.h"

#include <cmath>

#include "cudamatrix/elementwise.h"
#include "cudamatrix/row-functions.h"
#include "device/kernel.h"

namespace kaldi {
inline namespace cortado {

namespace {

// Where one head's columns begin, and which rows meet.
struct Head {
  int32 key, value, query, bias, output, weights;
  Attention a;

  KALDI_HD Head(const Attention &attention, int32 index, int32 output_cols)
      : key(index *
            (2 * attention.key_dim + attention.value_dim + attention.window)),
        value(key + attention.key_dim),
        query(value + attention.value_dim),
        bias(query + attention.key_dim),
        output(index * (output_cols / attention.heads)),
        weights(index * attention.window),
        a(attention) {}

  // Each is negative if there is none.
  KALDI_HD int32 InputRow(int32 output_row, int32 place) const {
    return RowBy(a.input_steps, output_row, place);
  }
  KALDI_HD int32 OutputRow(int32 input_row, int32 place) const {
    return RowBy(a.output_steps, input_row, place);
  }
  KALDI_HD int32 RowBy(const int32 *steps, int32 row, int32 place) const {
    return steps[row / a.step_rows * a.window + place] * a.step_rows +
           row % a.step_rows;
  }

  // The dot product of `vector` and the input from `col` on, at one place.
  KALDI_HD float Match(const float *vector, int32 size,
                       MatrixView<const float> input, int32 col,
                       int32 output_row, int32 place) const {
    const int32 row = InputRow(output_row, place);
    float sum = 0;
    for (int32 i = 0; i < size && row >= 0; ++i)
      sum += vector[i] * input(row, col + i);
    return sum;
  }
  // The sum of a column of the input over a window, weighted by `shares`.
  KALDI_HD float Mix(MatrixView<const float> shares,
                     MatrixView<const float> input, int32 col,
                     int32 output_row) const {
    float sum = 0;
    for (int32 place = 0; place < a.window; ++place) {
      const int32 row = InputRow(output_row, place);
      if (row >= 0)
        sum += shares(output_row, weights + place) * input(row, col);
    }
    return sum;
  }
};

template <typename Real>
MatrixView<Real> ByHead(const Attention &a, MatrixView<Real> dense) {
  return {dense.data, dense.rows * a.heads, a.window};
}

void SpreadToInput(const Stream &stream, const Attention &a,
                   MatrixView<const float> input,
                   MatrixView<const float> weights,
                   MatrixView<const float> score_deriv,
                   MatrixView<const float> output_deriv,
                   MatrixView<float> input_deriv) {
  const int32 head_dim = input.cols / a.heads;
  KALDI_FOR_EACH(
      stream, input.rows, input.cols, (int32 r, int32 c) {
        const Head head(a, c / head_dim, output_deriv.cols);
        float deriv = 0;
        for (int32 place = 0; place < a.window && c < head.query; ++place) {
          const int32 reader = head.OutputRow(r, place),
                      col = head.weights + place;
          if (reader < 0) continue;
          deriv += c < head.value
                       ? a.key_scale * score_deriv(reader, col) *
                             input(head.InputRow(reader, a.own_place),
                                   head.query + c - head.key)
                       : weights(reader, col) *
                             output_deriv(reader, head.output + c - head.value);
        }
        const int32 own = head.OutputRow(r, a.own_place);
        if (c >= head.query && own >= 0)
          deriv = c < head.bias
                      ? a.key_scale * head.Mix(score_deriv, input,
                                               head.key + c - head.query, own)
                      : score_deriv(own, head.weights + c - head.bias);
        input_deriv(r, c) = deriv;
      });
}

}  // namespace

void AttentionForward(const Stream &stream, const Attention &attention,
                      MatrixView<const float> input, MatrixView<float> scratch,
                      MatrixView<float> weights, MatrixView<float> output) {
  const Attention a = attention;
  KALDI_FOR_EACH(
      stream, weights.rows, weights.cols, (int32 r, int32 c) {
        const Head head(a, c / a.window, output.cols);
        const int32 place = c % a.window;
        const float *own = input.RowData(head.InputRow(r, a.own_place));
        scratch(r, c) = own[head.bias + place] +
                        a.key_scale * head.Match(own + head.query, a.key_dim,
                                                 input, head.key, r, place);
      });
  RowFunctionForward(stream, {RowFunction::kSoftmax}, ByHead(a, scratch),
                     ByHead(a, weights));
  const int32 head_dim = output.cols / a.heads;
  KALDI_FOR_EACH(
      stream, output.rows, output.cols, (int32 r, int32 c) {
        const Head head(a, c / head_dim, output.cols);
        const int32 i = c - head.output;
        output(r, c) = i < a.value_dim
                           ? head.Mix(weights, input, head.value + i, r)
                           : weights(r, head.weights + i - a.value_dim);
      });
}

void AttentionBackward(const Stream &stream, const Attention &attention,
                       MatrixView<const float> input,
                       MatrixView<const float> weights,
                       MatrixView<const float> output_deriv,
                       MatrixView<float> scratch,
                       MatrixView<float> input_deriv) {
  const Attention a = attention;
  const MatrixView<float> weight_deriv = scratch.RowRange(0, weights.rows),
                          score_deriv =
                              scratch.RowRange(weights.rows, weights.rows);
  const bool outputs_weights = output_deriv.cols > a.heads * a.value_dim;
  KALDI_FOR_EACH(
      stream, weights.rows, weights.cols, (int32 r, int32 c) {
        const Head head(a, c / a.window, output_deriv.cols);
        const int32 place = c % a.window;
        const float *deriv = output_deriv.RowData(r) + head.output;
        weight_deriv(r, c) =
            head.Match(deriv, a.value_dim, input, head.value, r, place) +
            (outputs_weights ? deriv[a.value_dim + place] : 0);
      });
  RowFunctionBackward(stream, {RowFunction::kSoftmax}, ByHead(a, weights),
                      ByHead(a, weight_deriv), ByHead(a, score_deriv));
  SpreadToInput(stream, a, input, weights, score_deriv, output_deriv,
                input_deriv);
}

void AddAttentionStats(const Stream &stream, MatrixView<const float> weights,
                       MatrixView<float> scratch, MatrixView<double> stats) {
  const int32 window = weights.cols / stats.rows;
  KALDI_FOR_EACH(
      stream, weights.rows, stats.rows, (int32 r, int32 head) {
        float *terms = &scratch(r, head * stats.cols), entropy = 0;
        for (int32 place = 0; place < window; ++place) {
          const float weight = weights(r, head * window + place);
          terms[place] = weight;
          entropy -= weight * logf(weight);
        }
        terms[window] = entropy;
        terms[window + 1] = 1;
      });
  AddColumnTotals(stream, scratch, stats.data);
}

}  // namespace cortado
}  // namespace kaldi
