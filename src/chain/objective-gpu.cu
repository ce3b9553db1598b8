// The numerator runs on a stream of its own, beside the denominator. One more
// kernel then makes both posteriors, a row at a time in shared memory, and
// writes each derivative once. Results do not depend on the order of threads.

#include "chain/objective-backend.h"

#ifdef __CUDACC__
#include "chain/denominator-gpu.h"
#include "chain/numerator-layout.h"
#include "device/cu-device.h"
#endif

namespace kaldi {
inline namespace cortado {

namespace chain {

#ifdef __CUDACC__

namespace {

constexpr int32 kWarp = 32;
constexpr int32 kNumeratorThreads = 128;
constexpr int32 kRowThreads = 512;

// Posteriors are summed as integers, which is exact and has a fast atomic.
constexpr float kFixedOne = 1 << 30;

__device__ void AddPosterior(uint32 *sum, float fixed_posterior) {
  const uint32 amount = __float2uint_rn(fixed_posterior);
  if (amount != 0) atomicAdd(sum, amount);
}

// All threads call this, and all get the sum.
template <typename T>
__device__ T SumOverBlock(T value) {
  __shared__ T of_warps[kWarp];
  value = SumOverWarp(value);
  __syncthreads();
  if (threadIdx.x % kWarp == 0) of_warps[threadIdx.x / kWarp] = value;
  __syncthreads();
  const uint32 lane = threadIdx.x % kWarp;
  return SumOverWarp(lane < blockDim.x / kWarp ? of_warps[lane] : T{0});
}

// A block takes one sequence (x) in one direction (y); a thread, some states.
__global__ void __launch_bounds__(kNumeratorThreads)
    NumeratorKernel(const Numerator numerator) {
  for (int32 step = 0; step <= numerator.num_frames; ++step) {
    if (blockIdx.y == 0)
      numerator.StepForward(blockIdx.x, step, threadIdx.x, blockDim.x);
    else
      numerator.StepBackward(blockIdx.x, numerator.num_frames - step,
                             threadIdx.x, blockDim.x);
    __syncthreads();
  }
}

struct RowArguments {
  DenominatorPasses denominator;
  Numerator numerator;
  ChainMatrices matrices;
  ChainTerms terms;
  RowSums *sums;
  uint32 *overflow;  // each block's arrays, if shared memory is too small
};

// Each node's occupancy after frame t is divided between its two pdfs. Returns
// this thread's share of the total, which should be one.
__device__ float AddDenominatorPosteriors(const DenominatorPasses &passes,
                                          int32 n, int32 t,
                                          const float *emissions,
                                          uint32 *posteriors) {
  const int64 frame = passes.FrameIndex(n, t);
  __shared__ float scales[2];
  if (threadIdx.x < 2) {
    const double *forward = passes.log_scales[0] + frame;
    const double exponent =
        threadIdx.x == 0
            ? forward[0] + passes.log_scales[1][frame] - passes.log_probs[n]
        : t > 0 ? forward[-1] - forward[0]
                : -HUGE_VAL;
    scales[threadIdx.x] = static_cast<float>(exp(exponent));
  }
  __syncthreads();
  const float scale = scales[0], earlier_scale = scales[1];
  const float leak = passes.leak + (t == 0 ? 1 : 0);
  const float *alphas = passes.values[0] + frame * passes.num_nodes;
  const float *earlier = t > 0 ? alphas - passes.num_nodes : alphas;
  const float *betas = passes.values[1] + frame * passes.num_nodes;
  float total = 0;
#pragma unroll 4
  for (int32 j = threadIdx.x; j < passes.num_nodes; j += blockDim.x) {
    const DenominatorNode node = passes.nodes[j];
    const float beta = __ldcg(betas + j);
    const float occupancy = __ldcg(alphas + j) * scale * beta;
    const float looped = emissions[node.loop_pdf] *
                         (__ldcg(earlier + j) * earlier_scale * node.loop_prob +
                          leak * node.initial_by_loop) *
                         scale * beta;
    AddPosterior(posteriors + node.loop_pdf, looped * kFixedOne);
    AddPosterior(posteriors + node.arc_pdf, (occupancy - looped) * kFixedOne);
    total += occupancy;
  }
  return total;
}

__device__ __forceinline__ void FinishRow(const RowArguments &args, int32 n,
                                          int32 t, uint32 *arrays) {
  const ChainMatrices &matrices = args.matrices;
  const int32 row = args.numerator.order.Row(n, t), pdfs = matrices.output.cols;
  uint32 *numerator = arrays, *denominator = arrays + pdfs;
  auto *emissions = reinterpret_cast<float *>(arrays + 2 * pdfs);
  const float *output = matrices.output.RowData(row);
  float squares = 0, xent = 0, total = 0;
  for (int32 pdf = threadIdx.x; pdf < pdfs; pdf += blockDim.x) {
    const float value = output[pdf];
    squares += value * value;
    emissions[pdf] = expf(ClampOutput(value));
    numerator[pdf] = denominator[pdf] = 0;
  }
  __syncthreads();
  // The last warps take the arcs while the first works out the scales.
  args.numerator.VisitPosteriors(
      n, t, blockDim.x - 1 - threadIdx.x, blockDim.x,
      [&](int32 pdf, float posterior) {
        AddPosterior(numerator + pdf, posterior * kFixedOne);
        if (!matrices.xent_output.Empty())
          xent += posterior * matrices.xent_output(row, pdf);
      });
  const bool wants_deriv = !matrices.output_deriv.Empty();
  if (wants_deriv)
    total = AddDenominatorPosteriors(args.denominator, n, t, emissions,
                                     denominator);
  total = SumOverBlock(total);
  const float scale =
      args.numerator.DerivWeight(t * args.numerator.num_sequences + n);
  for (int32 pdf = threadIdx.x; pdf < pdfs; pdf += blockDim.x) {
    const float posterior = numerator[pdf] * (1 / kFixedOne);
    if (wants_deriv)
      matrices.output_deriv(row, pdf) =
          scale * args.terms.OutputDeriv(output[pdf], posterior,
                                         denominator[pdf] * (1 / kFixedOne));
    if (!matrices.xent_deriv.Empty())
      matrices.xent_deriv(row, pdf) = scale * args.terms.XentDeriv(posterior);
  }
  const RowSums sums{SumOverBlock(squares), SumOverBlock(xent)};
  const bool failed = wants_deriv && !(fabsf(total - 1) < kPosteriorTolerance);
  if (threadIdx.x == 0)
    args.sums[row] = {failed ? NAN : sums.squared_outputs, sums.xent};
}

// A block takes a row at a time. Neighbours take a sequence's successive
// frames, which both read the alphas between them.
template <bool kShared>
__global__ void __launch_bounds__(kRowThreads, 3)
    RowKernel(const RowArguments args) {
  extern __shared__ uint32 shared_arrays[];
  uint32 *arrays = kShared ? shared_arrays
                           : args.overflow + int64{blockIdx.x} * kRowArrays *
                                                 args.matrices.output.cols;
  const DenominatorPasses &passes = args.denominator;
  for (int32 i = blockIdx.x; i < passes.num_sequences * passes.num_frames;
       i += gridDim.x)
    FinishRow(args, passes.first_sequence + i / passes.num_frames,
              i % passes.num_frames, arrays);
}

// Every block sums the same rows, which is quicker than another launch. The
// first reports; on failure they share out the zeroing.
__global__ void __launch_bounds__(kRowThreads)
    StatsKernel(const RowArguments args, ChainStats *stats) {
  const ChainMatrices &matrices = args.matrices;
  ChainSums sums;
  for (int32 n = threadIdx.x; n < args.numerator.num_sequences; n += blockDim.x)
    sums.log_prob_ratio +=
        args.numerator.LogProb(n) - args.denominator.log_probs[n];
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
        limits_(WithinSelectedCard(limits)),
        denominator_(stream, graph, options.leaky_hmm_coefficient, limits_),
        buffers_(stream, graph.NumPdfs(), limits_) {}

  void Compute(const PackedSupervision &supervision,
               const ChainMatrices &matrices, ChainStats *stats) override {
    constexpr int32 kStatsBlocks = 16;
    const PackedSupervision::Shape &shape = supervision.GetShape();
    buffers_.Prepare(stream_, shape);
    const int32 per_turn =
        denominator_.Prepare(shape.num_sequences, shape.num_frames);
    RowArguments args{
        {},
        Numerator(shape, buffers_.block.Data(), matrices.output,
                  buffers_.numerator_values.Data(), matrices.by_sequence),
        matrices,
        {options_, shape.weight},
        buffers_.row_sums.Data(),
        buffers_.row_overflow.Data()};
    beside_.RunAfter(stream_);
    for (int32 first = 0; first < shape.num_sequences; first += per_turn) {
      // The denominator's large blocks go first, and the numerator's fit in.
      args.denominator =
          denominator_.Run(matrices.output, args.numerator.order, first,
                           std::min(per_turn, shape.num_sequences - first),
                           !matrices.output_deriv.Empty());
      if (first == 0) RunNumerator(supervision, args.numerator);
      FinishRows(args);
    }
    StatsKernel<<<kStatsBlocks, kRowThreads, 0, stream_.Native()>>>(args,
                                                                    stats);
    KALDI_CUDA_CHECK(cudaGetLastError());
  }

 private:
  void RunNumerator(const PackedSupervision &supervision,
                    const Numerator &numerator) {
    supervision.Upload(beside_, buffers_.block.Data());
    const int32 threads =
        std::min(RoundUpToMultiple(supervision.GetShape().max_states, kWarp),
                 kNumeratorThreads);
    NumeratorKernel<<<dim3(numerator.num_sequences, 2), threads, 0,
                      beside_.Native()>>>(numerator);
    KALDI_CUDA_CHECK(cudaGetLastError());
    stream_.RunAfter(beside_);
  }

  void FinishRows(const RowArguments &args) {
    const int32 rows =
        args.denominator.num_sequences * args.denominator.num_frames;
    const cudaStream_t native = stream_.Native();
    if (args.overflow) {
      RowKernel<false><<<std::min(rows, buffers_.num_overflow_blocks),
                         kRowThreads, 0, native>>>(args);
    } else {
      KALDI_CUDA_CHECK(cudaFuncSetAttribute(
          RowKernel<true>, cudaFuncAttributeMaxDynamicSharedMemorySize,
          limits_.shared_bytes - kRowStaticBytes));
      RowKernel<true>
          <<<rows, kRowThreads,
             sizeof(uint32) * kRowArrays * args.matrices.output.cols, native>>>(
              args);
    }
    KALDI_CUDA_CHECK(cudaGetLastError());
  }

  const Stream &stream_;
  const ChainTrainingOptions options_;
  const GpuLimits limits_;
  GpuDenominator denominator_;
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
