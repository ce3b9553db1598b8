// The numerator runs on a stream of its own, beside the denominator. One more
// kernel then makes its posteriors, a row at a time in shared memory, and both
// derivatives. Results do not depend on the order of threads.

#include "chain/objective-backend.h"

#ifdef __CUDACC__
#include <cub/block/block_reduce.cuh>

#include "chain/gpu-buffers.h"
#include "chain/numerator-layout.h"
#include "cudamatrix/kernel-pack.h"
#include "cudamatrix/kernel-warp.h"
#include "device/cu-device.h"
#endif

namespace kaldi {
inline namespace cortado {

namespace chain {

#ifdef __CUDACC__

namespace {

constexpr int32 kNumeratorThreads = 128;
constexpr int32 kRowThreads = 256;

// All threads call this, and all get the sum.
template <typename T>
__device__ T SumOverBlock(T value) {
  using Reduction = cub::BlockReduce<T, kRowThreads>;
  __shared__ typename Reduction::TempStorage storage;
  __shared__ T sum;
  __syncthreads();  // An earlier call's sum has been read.
  value = Reduction(storage).Sum(value);
  if (threadIdx.x == 0) sum = value;
  __syncthreads();
  return sum;
}

// A block takes one sequence (x) in one direction (y). Without `terms`, its own
// are in shared memory.
__global__ void __launch_bounds__(kNumeratorThreads)
    NumeratorKernel(const Numerator numerator, MatrixView<double> terms) {
  extern __shared__ double shared_terms[];
  const Workers workers = {static_cast<int32>(threadIdx.x), kNumeratorThreads};
  double *own = terms.data ? terms.RowData(blockIdx.y * gridDim.x + blockIdx.x)
                           : shared_terms;
  if (blockIdx.y == 0)
    numerator.Forward(blockIdx.x, workers, own);
  else
    numerator.Backward(blockIdx.x, workers, own);
}

struct RowArguments {
  Numerator numerator;
  ChainMatrices matrices;  // output_deriv has the denominator's posteriors
  ChainTerms terms;
  const double *denominator_log_probs;
  RowSums *sums;
};

// A block takes a row, kPdfsAtOnce columns at a time.
template <int kWidth>
__global__ void __launch_bounds__(kRowThreads)
    RowKernel(const RowArguments args) {
  using Values = Pack<kWidth>;
  constexpr int32 kPdfsAtOnce = 6 << 10;
  __shared__ uint32 posteriors[kPdfsAtOnce];
  const Numerator &numerator = args.numerator;
  const ChainMatrices &matrices = args.matrices;
  const int32 n = blockIdx.x % numerator.num_sequences,
              t = blockIdx.x / numerator.num_sequences,
              row = numerator.order.Row(n, t);
  const bool wants_deriv = !matrices.output_deriv.Empty();
  const float scale = numerator.DerivWeight(blockIdx.x);
  float squares = 0, xent = 0, total = 0;
  for (int32 first = 0; first < matrices.output.cols; first += kPdfsAtOnce) {
    const int32 count = min(kPdfsAtOnce, matrices.output.cols - first);
    __syncthreads();
    for (int32 c = threadIdx.x; c < count; c += kRowThreads) posteriors[c] = 0;
    __syncthreads();
    numerator.VisitPosteriors(
        n, t, threadIdx.x, kRowThreads, [&](int32 pdf, float posterior) {
          if (pdf < first || pdf >= first + count) return;
          AddPosterior(&posteriors[pdf - first], posterior);
          if (!matrices.xent_output.Empty())
            xent += posterior * matrices.xent_output(row, pdf);
        });
    __syncthreads();
    for (int32 c = threadIdx.x * kWidth; c < count; c += kRowThreads * kWidth) {
      const Values output = Values::Load(&matrices.output(row, first + c));
      Values deriv = wants_deriv
                         ? Values::Load(&matrices.output_deriv(row, first + c))
                         : Values::Filled(0);
      Values xent_deriv;
      for (int i = 0; i < kWidth; ++i) {
        const float posterior = posteriors[c + i] * (1 / kFixedOne);
        squares += output[i] * output[i];
        total += deriv[i];
        deriv[i] =
            scale * args.terms.OutputDeriv(output[i], posterior, deriv[i]);
        xent_deriv[i] = scale * args.terms.XentDeriv(posterior);
      }
      if (wants_deriv) deriv.Store(&matrices.output_deriv(row, first + c));
      if (!matrices.xent_deriv.Empty())
        xent_deriv.Store(&matrices.xent_deriv(row, first + c));
    }
  }
  const RowSums sums{SumOverBlock(squares), SumOverBlock(xent)};
  const bool failed =
      !(fabsf(SumOverBlock(total) - 1) < kPosteriorTolerance) && wants_deriv;
  if (threadIdx.x == 0)
    args.sums[row] = {failed ? NAN : sums.squared_outputs, sums.xent};
}

// Every block sums the same rows, which is quicker than another launch. The
// first reports; on failure they share out the zeroing.
__global__ void __launch_bounds__(kRowThreads)
    StatsKernel(const RowArguments args, ChainStats *stats) {
  const ChainMatrices &matrices = args.matrices;
  ChainSums sums;
  for (int32 n = threadIdx.x; n < args.numerator.num_sequences; n += blockDim.x)
    sums.log_prob_ratio +=
        args.numerator.LogProb(n) - args.denominator_log_probs[n];
  for (int32 row = threadIdx.x; row < matrices.output.rows; row += blockDim.x) {
    sums.squared_outputs += args.sums[row].squared_outputs;
    sums.xent += args.sums[row].xent;
  }
  const ChainStats result = args.terms.Stats(
      {SumOverBlock(sums.log_prob_ratio), SumOverBlock(sums.squared_outputs),
       SumOverBlock(sums.xent)},
      matrices.output.rows);
  if (blockIdx.x == 0 && threadIdx.x == 0) *stats = result;
  if (!result.failed) return;
  for (const MatrixView<float> &deriv :
       {matrices.output_deriv, matrices.xent_deriv})
    for (int32 row = blockIdx.x; row < deriv.rows; row += gridDim.x)
      for (int32 pdf = threadIdx.x; pdf < deriv.cols; pdf += blockDim.x)
        deriv(row, pdf) = 0;
}

GpuLimits WithinSelectedCard(const GpuLimits &limits) {
  const CuDevice &device = CuDevice::Instantiate();
  return WithinCard(limits, device.Properties(),
                    device.Allocator().BudgetBytes());
}

class GpuObjective final : public ObjectiveBackend {
 public:
  GpuObjective(const Stream &stream, const ChainTrainingOptions &options,
               const DenominatorGraph &graph, const GpuLimits &limits)
      : stream_(stream),
        options_(options),
        buffers_(stream, WithinSelectedCard(limits), graph,
                 options.leaky_hmm_coefficient) {}

  void Compute(const PackedSupervision &supervision,
               const ChainMatrices &matrices, ChainStats *stats) override {
    constexpr int32 kStatsBlocks = 16;
    const PackedSupervision::Shape &shape = supervision.GetShape();
    const int32 in_a_turn = buffers_.Prepare(stream_, shape);
    const RowArguments args{
        Numerator(shape, buffers_.block.Data(), matrices.output,
                  buffers_.numerator_values.Data(), matrices.by_sequence),
        matrices,
        {options_, shape.weight},
        buffers_.log_probs.Data(),
        buffers_.row_sums.Data()};
    beside_.RunAfter(stream_);
    // The denominator's large blocks go first, and the numerator's fit in.
    for (int32 first = 0; first < shape.num_sequences; first += in_a_turn)
      buffers_.denominator->Compute(
          {matrices.output, args.numerator.order, first,
           std::min(in_a_turn, shape.num_sequences - first), shape.num_frames,
           matrices.output_deriv, buffers_.log_probs.Data()});
    RunNumerator(supervision, args.numerator);
    stream_.RunAfter(beside_);
    const bool wide = HoldsWidePacks(matrices.output) &&
                      HoldsWidePacks(matrices.output_deriv) &&
                      HoldsWidePacks(matrices.xent_deriv);
    (wide ? RowKernel<4>
          : RowKernel<
                1>)<<<matrices.output.rows, kRowThreads, 0, stream_.Native()>>>(
        args);
    StatsKernel<<<kStatsBlocks, kRowThreads, 0, stream_.Native()>>>(args,
                                                                    stats);
    KALDI_CUDA_CHECK(cudaGetLastError());
  }

 private:
  void RunNumerator(const PackedSupervision &supervision,
                    const Numerator &numerator) {
    supervision.Upload(beside_, buffers_.block.Data());
    const int32 arcs = supervision.GetShape().max_arcs;
    const bool shared = static_cast<size_t>(arcs) <= buffers_.max_shared_terms;
    NumeratorKernel<<<dim3(numerator.num_sequences, 2), kNumeratorThreads,
                      shared ? arcs * sizeof(double) : 0, beside_.Native()>>>(
        numerator, {shared ? nullptr : buffers_.numerator_terms.Data(),
                    2 * numerator.num_sequences, arcs});
    KALDI_CUDA_CHECK(cudaGetLastError());
  }

  const Stream &stream_;
  const ChainTrainingOptions options_;
  ObjectiveBuffers buffers_;
  const Stream beside_{DeviceKind::kGpu};
};

}  // namespace

std::unique_ptr<ObjectiveBackend> MakeGpuObjective(
    const Stream &stream, const ChainTrainingOptions &options,
    const DenominatorGraph &graph, const GpuLimits &limits) {
  return std::make_unique<GpuObjective>(stream, options, graph, limits);
}

#else

std::unique_ptr<ObjectiveBackend> MakeGpuObjective(const Stream &,
                                                   const ChainTrainingOptions &,
                                                   const DenominatorGraph &,
                                                   const GpuLimits &) {
  KALDI_ERR << "This program was built without CUDA; give it --use-gpu=no";
}

#endif  // __CUDACC__

}  // namespace chain

}  // namespace cortado
}  // namespace kaldi
