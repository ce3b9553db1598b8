#include "nnet3plan/row-lowering.h"

#include "cudamatrix/statistics.h"
#include "nnet3plan/kernel-operation.h"
#include "nnet3plan/row-operations.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

// The moments of each step of the frames or, if the output has one step, of
// all.
struct MomentsOperation final : KernelOperation {
  MomentsOperation(Tensor *output, Tensor *input)
      : KernelOperation(output, input, MomentsForward, MomentsBackward),
        frames(input) {}
  Tensor *frames;
};

Operand PooledInput(const NodeLowering &at) {
  return at.graph.Evaluate(at.parts, at.demand.InputTimes(at.node));
}

Tensor *SumWindows(const NodeLowering &at, Tensor *tensor) {
  return at.graph.SumSteps(tensor, at.times, at.demand[at.node].offsets);
}

}  // namespace

Operand Lower(const PermuteComponent &permute, const NodeLowering &at) {
  return at.Add<PermuteOperation>(at.Input().tensor, permute.column_map);
}

Operand Lower(const NormalizeComponent &norm, const NodeLowering &at) {
  return at.Add<RowFunctionOperation>(
      at.Input().tensor, RowFunction{RowFunction::kNormalize, norm.target_rms},
      norm.input_dim / norm.block_dim);
}

Operand Lower(const SoftmaxComponent & /*softmax*/, const NodeLowering &at) {
  return at.Add<RowFunctionOperation>(at.Input().tensor,
                                      RowFunction{RowFunction::kSoftmax}, 1);
}

Operand Lower(const LogSoftmaxComponent & /*softmax*/, const NodeLowering &at) {
  return at.Add<RowFunctionOperation>(at.Input().tensor,
                                      RowFunction{RowFunction::kLogSoftmax}, 1);
}

Operand Lower(const StatisticsExtractionComponent &extraction,
              const NodeLowering &at) {
  const Operand moments = at.Add<MomentsOperation>(PooledInput(at).tensor);
  if (extraction.output_period == extraction.input_period) return moments;
  return {SumWindows(at, moments.tensor), true};
}

Operand Lower(const StatisticsPoolingComponent &pooling,
              const NodeLowering &at) {
  const Operand moments = PooledInput(at);
  // For one window, as of an x-vector, no frame's own moments are stored.
  const auto extraction = at.times.size() == 1
                              ? at.graph.TakeBack<MomentsOperation>(moments)
                              : nullptr;
  Tensor *sums = extraction
                     ? at.graph
                           .Add<MomentsOperation>(at.times, pooling.InputDim(),
                                                  extraction->frames)
                           ->Output()
                     : SumWindows(at, moments.tensor);
  const Summary summary{pooling.output_stddevs, pooling.variance_floor};
  return at.Add<KernelOperation>(
      sums,
      [summary](const Stream &stream, auto... matrices) {
        SummaryForward(stream, summary, matrices...);
      },
      [summary](const Stream &stream, auto... matrices) {
        SummaryBackward(stream, summary, matrices...);
      });
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
