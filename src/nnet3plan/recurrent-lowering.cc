#include "nnet3plan/recurrent-lowering.h"

#include <algorithm>

#include "cudamatrix/device-matrix.h"
#include "nnet3plan/kernel-operation.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

Operand Lower(const LstmNonlinearityComponent &lstm, const NodeLowering &at) {
  LstmCells cells{at.on_device.weights, at.on_device.stats, {}, {}};
  std::copy_n(lstm.self_repair_config.Data(), kNumLstmFunctions,
              cells.least_slopes);
  std::copy_n(lstm.self_repair_config.Data() + kNumLstmFunctions,
              kNumLstmFunctions, cells.repair_scales);
  return at.AddTrained<LstmOperation>(at.Input().tensor, cells);
}

Matrix<double> StatsOf(const LstmNonlinearityComponent &lstm) {
  Matrix<double> stats(kNumLstmStats, lstm.CellDim());
  std::copy_n(lstm.value_sum.Data(), lstm.value_sum.Elements().size,
              stats.RowData(kLstmValueSums));
  std::copy_n(lstm.deriv_sum.Data(), lstm.deriv_sum.Elements().size,
              stats.RowData(kLstmSlopeSums));
  for (int32 f = 0; f < kNumLstmFunctions; ++f)
    stats(kLstmRepairs + f, 0) = lstm.self_repair_total(f);
  std::fill_n(stats.RowData(kLstmCount), lstm.CellDim(), lstm.count);
  return stats;
}

void SetStats(MatrixView<const double> stats, LstmNonlinearityComponent *lstm) {
  lstm->value_sum =
      Matrix<double>(stats.RowRange(kLstmValueSums, kNumLstmFunctions));
  lstm->deriv_sum =
      Matrix<double>(stats.RowRange(kLstmSlopeSums, kNumLstmFunctions));
  for (int32 f = 0; f < kNumLstmFunctions; ++f)
    lstm->self_repair_total(f) =
        Vector<double>(stats.Row(kLstmRepairs + f)).Sum();
  lstm->count = stats(kLstmCount, 0);
}

Operand Lower(const DropoutMaskComponent &mask, const NodeLowering &at) {
  const auto fill = [mask, seed = at.device_nnet.Seed(),
                     salt = static_cast<uint64>(at.node)](
                        const Stream &stream, MatrixView<const float> /*none*/,
                        MatrixView<float> output) {
    if (mask.test_mode)
      Fill(stream, mask.continuous ? 1 : 1 - mask.dropout_proportion, output);
    else
      DrawGateMask(stream, mask.dropout_proportion, mask.continuous, seed, salt,
                   output);
  };
  return {
      at.graph.Add<KernelOperation>(at.times, mask.output_dim, nullptr, fill)
          ->Output(),
      true};
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
