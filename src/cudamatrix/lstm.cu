#include "cudamatrix/lstm.h"

#include <algorithm>
#include <cmath>

#include "base/random.h"
#include "device/kernel.h"

namespace kaldi {
inline namespace cortado {

namespace {

enum Function { kInputGate, kForgetGate, kCellInput, kOutputGate, kMemory };
constexpr int32 kNumPeepholes = 3;
constexpr int32 kNumSums = kNumPeepholes + 2 * kNumLstmFunctions;

int32 NumRowGroups(int32 rows) { return std::clamp(rows / 16, 1, 128); }

KALDI_HD float Logistic(float x) { return 1 / (1 + expf(-x)); }

KALDI_HD bool NeedsRepair(const LstmCells &cells, int32 function, int32 c) {
  return cells.stats(kLstmSlopeSums + function, c) <
         cells.least_slopes[function] * (1 + cells.stats(kLstmCount, c));
}

// One cell at one frame.
struct Cell {
  float earlier, memory;
  float values[kNumLstmFunctions];
  float input_scale = 1, forget_scale = 1, output_scale = 1;

  KALDI_HD Cell(const LstmCells &cells, Span<const float> row, int32 c) {
    const int32 dim = cells.peepholes.cols;
    if (row.size > 5 * static_cast<size_t>(dim)) {
      input_scale = row[row.size - 3];
      forget_scale = row[row.size - 2];
      output_scale = row[row.size - 1];
    }
    earlier = row[kMemory * dim + c];
    values[kInputGate] =
        Logistic(row[kInputGate * dim + c] + cells.peepholes(0, c) * earlier);
    values[kForgetGate] =
        Logistic(row[kForgetGate * dim + c] + cells.peepholes(1, c) * earlier);
    values[kCellInput] = tanhf(row[kCellInput * dim + c]);
    memory = forget_scale * values[kForgetGate] * earlier +
             input_scale * values[kInputGate] * values[kCellInput];
    values[kOutputGate] =
        Logistic(row[kOutputGate * dim + c] + cells.peepholes(2, c) * memory);
    values[kMemory] = tanhf(memory);
  }

  KALDI_HD static bool IsTanh(int32 function) {
    return function == kCellInput || function == kMemory;
  }
  KALDI_HD float Slope(int32 function) const {
    const float value = values[function];
    return IsTanh(function) ? 1 - value * value : value * (1 - value);
  }

  // From the derivative of a function's value to that of its argument.
  KALDI_HD float Through(const LstmCells &cells, int32 function, int32 c,
                         float deriv) const {
    const float pull =
        IsTanh(function) ? values[function] : 2 * values[function] - 1;
    return deriv * Slope(function) - (NeedsRepair(cells, function, c)
                                          ? cells.repair_scales[function] * pull
                                          : 0);
  }

  // Fills in the derivative of each of the cell's five inputs.
  KALDI_HD void Backward(const LstmCells &cells, Span<const float> output_deriv,
                         int32 c, float *derivs) const {
    const float of_output =
        output_scale * output_deriv[cells.peepholes.cols + c];
    derivs[kOutputGate] =
        Through(cells, kOutputGate, c, of_output * values[kMemory]);
    const float of_memory =
        output_deriv[c] +
        Through(cells, kMemory, c, of_output * values[kOutputGate]) +
        cells.peepholes(2, c) * derivs[kOutputGate];
    derivs[kInputGate] = Through(cells, kInputGate, c,
                                 of_memory * input_scale * values[kCellInput]);
    derivs[kForgetGate] =
        Through(cells, kForgetGate, c, of_memory * forget_scale * earlier);
    derivs[kCellInput] = Through(cells, kCellInput, c,
                                 of_memory * input_scale * values[kInputGate]);
    derivs[kMemory] = of_memory * forget_scale * values[kForgetGate] +
                      cells.peepholes(0, c) * derivs[kInputGate] +
                      cells.peepholes(1, c) * derivs[kForgetGate];
  }
};

}  // namespace

void LstmForward(const Stream &stream, const LstmCells &cells,
                 MatrixView<const float> input, MatrixView<float> output) {
  const int32 dim = cells.peepholes.cols;
  KALDI_FOR_EACH(
      stream, input.rows, dim, (int32 r, int32 c) {
        const Cell cell(cells, input.Row(r), c);
        output(r, c) = cell.memory;
        output(r, dim + c) =
            cell.output_scale * cell.values[kOutputGate] * cell.values[kMemory];
      });
}

void LstmBackward(const Stream &stream, const LstmCells &cells,
                  MatrixView<const float> input,
                  MatrixView<const float> output_deriv,
                  MatrixView<float> input_deriv) {
  const int32 dim = cells.peepholes.cols;
  KALDI_FOR_EACH(
      stream, input.rows, dim, (int32 r, int32 c) {
        float derivs[kNumLstmFunctions];
        Cell(cells, input.Row(r), c)
            .Backward(cells, output_deriv.Row(r), c, derivs);
        for (int32 f = 0; f < kNumLstmFunctions; ++f)
          input_deriv(r, f * dim + c) = derivs[f];
        for (int32 scale = 5 * dim; c == 0 && scale < input.cols; ++scale)
          input_deriv(r, scale) = 0;
      });
}

int32 LstmScratchRows(int32 input_rows) {
  return NumRowGroups(input_rows) * kNumSums;
}

void LstmGradient(const Stream &stream, const LstmCells &cells,
                  MatrixView<const float> input,
                  MatrixView<const float> output_deriv,
                  MatrixView<float> scratch, MatrixView<float> gradient) {
  const int32 dim = cells.peepholes.cols, num_groups = NumRowGroups(input.rows);
  KALDI_FOR_EACH(
      stream, num_groups, dim, (int32 group, int32 c) {
        float sums[kNumSums] = {};
        for (int32 r = group; r < input.rows; r += num_groups) {
          const Cell cell(cells, input.Row(r), c);
          float derivs[kNumLstmFunctions];
          cell.Backward(cells, output_deriv.Row(r), c, derivs);
          sums[0] += derivs[kInputGate] * cell.earlier;
          sums[1] += derivs[kForgetGate] * cell.earlier;
          sums[2] += derivs[kOutputGate] * cell.memory;
          for (int32 f = 0; f < kNumLstmFunctions; ++f) {
            sums[kNumPeepholes + kLstmValueSums + f] += cell.values[f];
            sums[kNumPeepholes + kLstmSlopeSums + f] += cell.Slope(f);
          }
        }
        for (int32 i = 0; i < kNumSums; ++i)
          scratch(group * kNumSums + i, c) = sums[i];
      });
  KALDI_FOR_EACH(
      stream, 1, dim, (int32 /*row*/, int32 c) {
        for (int32 f = 0; f < kNumLstmFunctions; ++f)
          if (NeedsRepair(cells, f, c))
            cells.stats(kLstmRepairs + f, c) += input.rows;
        cells.stats(kLstmCount, c) += input.rows;
      });
  KALDI_FOR_EACH(
      stream, kNumSums, dim, (int32 i, int32 c) {
        double total = 0;
        for (int32 group = 0; group < num_groups; ++group)
          total += scratch(group * kNumSums + i, c);
        if (i < kNumPeepholes)
          gradient(i, c) = static_cast<float>(total);
        else
          cells.stats(i - kNumPeepholes, c) += total;
      });
}

void DrawGateMask(const Stream &stream, float proportion, bool continuous,
                  const uint64 *seed, uint64 salt, MatrixView<float> mask) {
  KALDI_FOR_EACH(
      stream, mask.rows, mask.cols, (int32 r, int32 c) {
        const bool mirrors_first = !continuous && c == 1 && mask.cols <= 3;
        const float drawn = UniformFromBits(RandomBits(
            RandomBits(*seed, salt),
            static_cast<uint64>(r) * mask.cols + (mirrors_first ? 0 : c)));
        const float uniform = mirrors_first ? 1 - drawn : drawn;
        mask(r, c) = continuous ? 1 + 2 * proportion * (2 * uniform - 1)
                     : uniform > proportion ? 1.0f
                                            : 0.0f;
      });
}

}  // namespace cortado
}  // namespace kaldi
