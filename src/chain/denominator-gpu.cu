#ifdef __CUDACC__

#include "chain/denominator-gpu.h"

#include <type_traits>

namespace kaldi {
inline namespace cortado {

namespace chain {

namespace {

using Workspace = DenominatorWorkspace;

constexpr int32 kMaxThreads = DenominatorBuffers::kMaxThreads;
constexpr int32 kWarp = 32;
constexpr int32 kChunk = DealtMatrix::kChunk;

template <typename T, int kSize>
struct alignas(sizeof(T) * kSize) Group {
  T item[kSize];
};

struct MatrixArguments {
  int32 num_chunks;
  const float *values;
  const void *codes;
  const int32 *first_rows;
  const DealtMatrix::Carries *carries;
};

struct Arguments {
  DenominatorPasses passes;
  MatrixView<const float> output;
  RowOrder order;
  MatrixArguments matrices[2];
  Workspace workspace;
  float *overflow;  // workspace.end values for each block
};

// Reads past the L1 cache, which the nodes are to stay in.
template <typename T>
__device__ T LoadOnce(const T *address) {
  using Words = std::conditional_t<sizeof(T) == sizeof(uint4), uint4, uint2>;
  static_assert(sizeof(Words) == sizeof(T));
  const Words words = __ldcg(reinterpret_cast<const Words *>(address));
  T value;
  memcpy(&value, &words, sizeof(T));
  return value;
}

// One block's pass over kLanes sequences, which share each load of an arc.
template <int kLanes, bool kAllShared, bool kBackward>
class Recursion {
 public:
  using Values = Group<float, kLanes>;

  __device__ Recursion(const Arguments &args, Values *shared)
      : args_(args), passes_(args.passes), matrix_(args.matrices[kBackward]) {
    const Workspace &at = args.workspace;
    Values *global = reinterpret_cast<Values *>(args.overflow) +
                     int64{at.end} * (blockIdx.y * gridDim.x + blockIdx.x);
    const auto place = [&](int32 offset) {
      return (kAllShared || offset < at.shared_end ? shared : global) + offset;
    };
    warp_totals_ = shared;
    carries_ = shared + at.carries;
    emissions_ = place(at.emissions);
    inputs_ = place(at.inputs);
    sums_ = place(at.sums);
    loops_ = place(at.loops);
    // A spare lane repeats the last sequence.
    for (int lane = 0; lane < kLanes; ++lane)
      sequences_[lane] =
          passes_.first_sequence +
          min(int32(blockIdx.x) * kLanes + lane, passes_.num_sequences - 1);
  }

  __device__ void Run() {
    Clear();
    const bool keeps_books = threadIdx.x >= blockDim.x - kLanes;
    const int own_lane = threadIdx.x % kLanes;
    const int32 own_sequence =
        own_lane ? sequences_[kLanes - 1] : sequences_[0];
    const auto own = [&](const Values &values) {
      return double{own_lane ? values.item[kLanes - 1] : values.item[0]};
    };
    double log_scale = 0;
    for (int32 step = 0; step < passes_.num_frames; ++step) {
      const int32 t = kBackward ? passes_.num_frames - 1 - step : step;
      LoadEmissions(t);
      Values scale{};
      if (step > 0) {
        const Values total = Total();
        for (int lane = 0; lane < kLanes; ++lane)
          scale.item[lane] = 1 / total.item[lane];
        if (keeps_books) log_scale += log(own(total));
        Multiply();
      }
      if (keeps_books)
        passes_.log_scales[kBackward][passes_.FrameIndex(own_sequence, t)] =
            log_scale;
      __syncthreads();
      // At first, all the probability comes as the leak's does.
      UpdateNodes(t, scale, passes_.leak + (step == 0 ? 1 : 0));
      __syncthreads();
    }
    if (kBackward) return;
    const Values total = Total();
    if (keeps_books)
      passes_.log_probs[own_sequence] =
          log_scale + log(own(total) * (1 + passes_.leak));
  }

 private:
  __device__ void Clear() {
    if (threadIdx.x < kWarp) warp_totals_[threadIdx.x] = {};
    carries_[threadIdx.x] = {};
    for (int32 j = threadIdx.x; j < passes_.num_nodes; j += blockDim.x)
      inputs_[j] = sums_[j] = loops_[j] = {};
  }

  __device__ void LoadEmissions(int32 t) {
    const float *rows[kLanes];
    for (int lane = 0; lane < kLanes; ++lane)
      rows[lane] = args_.output.RowData(args_.order.Row(sequences_[lane], t));
#pragma unroll 2
    for (int32 pdf = threadIdx.x; pdf < args_.output.cols; pdf += blockDim.x) {
      Values x;
      for (int lane = 0; lane < kLanes; ++lane)
        x.item[lane] = expf(ClampOutput(__ldcg(rows[lane] + pdf)));
      emissions_[pdf] = x;
    }
  }

  __device__ Values Total() const {
    Values total = warp_totals_[threadIdx.x % kWarp];
    for (float &value : total.item) value = SumOverWarp(value);
    return total;
  }

  // sums and carries = matrix * inputs
  __device__ void Multiply() {
    using Codes = Group<std::conditional_t<kAllShared, uint16, uint32>, kChunk>;
    using Weights = Group<float, kChunk>;
    const auto *next_codes =
        static_cast<const Codes *>(matrix_.codes) + threadIdx.x;
    const auto *next_weights =
        reinterpret_cast<const Weights *>(matrix_.values) + threadIdx.x;
    Codes coming_codes = LoadOnce(next_codes);
    Weights coming_weights = LoadOnce(next_weights);
    Values *row = sums_ + matrix_.first_rows[threadIdx.x];
    Values sum{};
#pragma unroll 2
    for (int32 left = matrix_.num_chunks; left > 0; --left) {
      const Codes codes = coming_codes;
      const Weights weights = coming_weights;
      if (left > 1) {
        coming_codes = LoadOnce(next_codes += blockDim.x);
        coming_weights = LoadOnce(next_weights += blockDim.x);
      }
      Values inputs[kChunk];
      for (int i = 0; i < kChunk; ++i) inputs[i] = inputs_[codes.item[i] / 2];
      for (int i = 0; i < kChunk; ++i) {
        for (int lane = 0; lane < kLanes; ++lane)
          sum.item[lane] += weights.item[i] * inputs[i].item[lane];
        if (codes.item[i] % 2) {
          *row++ = sum;
          sum = {};
        }
      }
    }
    carries_[threadIdx.x] = sum;
  }

  // The leak is linear, so it enters through each node's initial_by_* terms and
  // needs no pass of its own. Forward, the inputs are alpha and the total is
  // its sum. Backward, they are beta times the emission of entering, and the
  // total is the next beta's average under the initial probabilities.
  __device__ void UpdateNodes(int32 t, const Values &scale, float leak) {
    float *stored[kLanes];
    for (int lane = 0; lane < kLanes; ++lane)
      stored[lane] =
          passes_.values[kBackward] +
          passes_.FrameIndex(sequences_[lane], t) * passes_.num_nodes;
    Values total{};
    for (int32 j = threadIdx.x; j < passes_.num_nodes; j += blockDim.x) {
      const DenominatorNode node = passes_.nodes[j];
      const DealtMatrix::Carries carries = matrix_.carries[j];
      const Values by_arcs = emissions_[node.arc_pdf],
                   by_loop = emissions_[node.loop_pdf];
      Values sum = sums_[j], kept = kBackward ? loops_[j] : inputs_[j], input;
#pragma unroll 1
      for (int32 i = 0; i < carries.count; ++i) {
        const Values carry = carries_[carries.first_thread + i];
        for (int lane = 0; lane < kLanes; ++lane)
          sum.item[lane] += carry.item[lane];
      }
      for (int lane = 0; lane < kLanes; ++lane) {
        const float arcs = sum.item[lane] * scale.item[lane],
                    loop = kept.item[lane] * scale.item[lane];
        float value;
        if (kBackward) {
          value = arcs + loop + leak;
          const float looping = by_loop.item[lane] * value;
          input.item[lane] = by_arcs.item[lane] * value;
          kept.item[lane] = looping * node.loop_prob;
          total.item[lane] += input.item[lane] * node.initial_by_arcs +
                              looping * node.initial_by_loop;
        } else {
          value = by_arcs.item[lane] * (arcs + leak * node.initial_by_arcs) +
                  by_loop.item[lane] *
                      (loop * node.loop_prob + leak * node.initial_by_loop);
          input.item[lane] = value;
          total.item[lane] += value;
        }
        __stcg(stored[lane] + j, value);
      }
      inputs_[j] = input;
      if (kBackward) loops_[j] = kept;
    }
    for (float &value : total.item) value = SumOverWarp(value);
    if (threadIdx.x % kWarp == 0) warp_totals_[threadIdx.x / kWarp] = total;
  }

  const Arguments &args_;
  const DenominatorPasses &passes_;
  const MatrixArguments &matrix_;
  int32 sequences_[kLanes];
  Values *warp_totals_, *carries_, *emissions_, *inputs_, *sums_, *loops_;
};

// A block takes kLanes sequences (x) in one direction (y) through all frames.
// Its threads share out the arcs, and then the nodes.
template <int kLanes, bool kAllShared>
__global__ void __launch_bounds__(kMaxThreads)
    RecursionKernel(const Arguments args) {
  extern __shared__ float4 shared_memory[];
  auto *shared = reinterpret_cast<Group<float, kLanes> *>(shared_memory);
  if (blockIdx.y == 0)
    Recursion<kLanes, kAllShared, false>(args, shared).Run();
  else
    Recursion<kLanes, kAllShared, true>(args, shared).Run();
}

}  // namespace

DenominatorPasses GpuDenominator::Run(MatrixView<const float> output,
                                      RowOrder order, int32 first, int32 count,
                                      bool backward) {
  const size_t frames = static_cast<size_t>(count) * num_frames_;
  Arguments args{
      {first,
       count,
       num_frames_,
       num_nodes_,
       leak_,
       nodes_.Data(),
       {values_.Data(), values_.Data() + frames * num_nodes_},
       {log_scales_.Data(), log_scales_.Data() + frames},
       log_probs_.Data()},
      output,
      order,
      {},
      Workspace(num_threads_, num_pdfs_, num_nodes_, Capacity(lanes_)),
      overflow_.Data()};
  const bool all_shared = FitsSharedMemory(1);
  for (const int i : {0, 1}) {
    const Matrix &matrix = matrices_[i];
    args.matrices[i] = {
        matrix.num_chunks, matrix.values.Data(),
        all_shared ? static_cast<const void *>(matrix.narrow_codes.Data())
                   : matrix.wide_codes.Data(),
        matrix.first_rows.Data(), matrix.carries.Data()};
  }
  const auto kernel = !all_shared   ? RecursionKernel<1, false>
                      : lanes_ == 1 ? RecursionKernel<1, true>
                                    : RecursionKernel<2, true>;
  const int32 shared_bytes =
      args.workspace.shared_end * lanes_ * static_cast<int32>(sizeof(float));
  const cudaStream_t native = stream_.Native();
  KALDI_CUDA_CHECK(
      cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                           std::max(shared_bytes, limits_.shared_bytes)));
  kernel<<<dim3(DivideRoundingUp(count, lanes_), backward ? 2 : 1),
           num_threads_, shared_bytes, native>>>(args);
  KALDI_CUDA_CHECK(cudaGetLastError());
  return args.passes;
}

}  // namespace chain

}  // namespace cortado
}  // namespace kaldi

#endif  // __CUDACC__
