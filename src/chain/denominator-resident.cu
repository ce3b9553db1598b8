// The forward and the backward recursion need nothing from each other, so they
// run side by side in one launch. Another then makes the posteriors, a row at a
// time.

#include <algorithm>
#include <limits>

#include "chain/denominator-gpu.h"
#include "cudamatrix/kernel-pack.h"
#include "cudamatrix/kernel-warp.h"
#include "device/device-buffer.h"

namespace kaldi {
inline namespace cortado {

namespace chain {

namespace {

constexpr int32 kMaxThreads = 1024;
constexpr int32 kWarp = 32;
constexpr int32 kChunk = DealtMatrix::kChunk;

// Where a block's arrays start, counted in one value for each of its sequences.
// The warps' totals come first.
struct Workspace {
  int32 carries, emissions, inputs, sums, loops, end;

  Workspace(int32 threads, int32 pdfs, int32 nodes)
      : carries(kWarp),
        emissions(carries + threads),
        inputs(emissions + pdfs),
        sums(inputs + nodes),
        loops(sums + nodes),
        end(loops + nodes) {}

  int32 Bytes(int32 sequences) const {
    return end * sequences * static_cast<int32>(sizeof(float));
  }
};

// Emissions and posteriors.
int32 RowBytes(int32 pdfs) {
  return 2 * pdfs * static_cast<int32>(sizeof(float));
}

int32 ThreadsFor(const NodeGraph &graph) {
  const size_t wanted =
      (graph.arcs.size() + graph.nodes.size()) / (2 * kChunk) + 1;
  return static_cast<int32>(
      std::min<size_t>(RoundUpToMultiple<size_t>(wanted, kWarp), kMaxThreads));
}

struct MatrixArguments {
  int32 num_chunks;
  const float *values;
  const uint16 *codes;
  const int32 *first_rows;
  const DealtMatrix::Carries *carries;
};

// Element 0 of each pair is the forward one.
struct Arguments {
  DenominatorTask task;
  int32 num_nodes;
  float leak;
  const DenominatorNode *nodes;
  MatrixArguments matrices[2];
  Workspace workspace;
  float *values[2];       // by sequence, frame and node
  double *log_scales[2];  // by sequence and frame: what was divided out

  KALDI_HD int64 FrameIndex(int32 n, int32 t) const {
    return int64{n - task.first_sequence} * task.num_frames + t;
  }
};

#ifdef __CUDACC__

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

// One block's pass over kCount sequences, which share each load of an arc.
template <int kCount, bool kBackward>
class Recursion {
 public:
  using Values = Pack<kCount>;

  __device__ Recursion(const Arguments &args, Values *shared)
      : args_(args),
        task_(args.task),
        matrix_(args.matrices[kBackward]),
        warp_totals_(shared),
        carries_(shared + args.workspace.carries),
        emissions_(shared + args.workspace.emissions),
        inputs_(shared + args.workspace.inputs),
        sums_(shared + args.workspace.sums),
        loops_(shared + args.workspace.loops) {
    // A spare place repeats the last sequence.
    for (int i = 0; i < kCount; ++i)
      sequences_[i] = task_.first_sequence + min(int32(blockIdx.x) * kCount + i,
                                                 task_.num_sequences - 1);
  }

  __device__ void Run() {
    Clear();
    const bool keeps_books = threadIdx.x >= blockDim.x - kCount;
    const bool is_second = threadIdx.x % kCount != 0;
    const int32 own_sequence =
        is_second ? sequences_[kCount - 1] : sequences_[0];
    const auto own = [&](const Values &values) {
      return double{is_second ? values[kCount - 1] : values[0]};
    };
    double log_scale = 0;
    for (int32 step = 0; step < task_.num_frames; ++step) {
      const int32 t = kBackward ? task_.num_frames - 1 - step : step;
      LoadEmissions(t);
      Values scale{};
      if (step > 0) {
        const Values total = Total();
        for (int i = 0; i < kCount; ++i) scale[i] = 1 / total[i];
        if (keeps_books) log_scale += log(own(total));
        Multiply();
      }
      if (keeps_books)
        args_.log_scales[kBackward][args_.FrameIndex(own_sequence, t)] =
            log_scale;
      __syncthreads();
      UpdateNodes(t, scale, args_.leak + (step == 0 ? 1 : 0));
      __syncthreads();
    }
    if (kBackward) return;
    const Values total = Total();
    if (keeps_books)
      task_.log_probs[own_sequence] =
          log_scale + log(own(total) * (1 + args_.leak));
  }

 private:
  static __device__ Values SumOverWarp(Values values) {
    for (float &value : values.elements) value = Warp().Sum(value);
    return values;
  }

  __device__ void Clear() {
    if (threadIdx.x < kWarp) warp_totals_[threadIdx.x] = {};
    carries_[threadIdx.x] = {};
    for (int32 j = threadIdx.x; j < args_.num_nodes; j += blockDim.x)
      inputs_[j] = sums_[j] = loops_[j] = {};
  }

  // Several are asked for before any is used.
  __device__ void LoadEmissions(int32 t) {
    constexpr int kLoads = 6 / kCount;
    const int32 pdfs = task_.output.cols;
    for (int32 first = threadIdx.x; first < pdfs;
         first += kLoads * blockDim.x) {
      Values x[kLoads];
      for (int k = 0; k < kLoads; ++k)
        for (int i = 0; i < kCount; ++i)
          x[k][i] = __ldcg(
              &task_.output(task_.order.Row(sequences_[i], t),
                            min(int32(first + k * blockDim.x), pdfs - 1)));
      for (int k = 0; k < kLoads; ++k) {
        for (float &value : x[k].elements) value = expf(ClampOutput(value));
        if (first + k * blockDim.x < pdfs)
          emissions_[first + k * blockDim.x] = x[k];
      }
    }
  }

  __device__ Values Total() const {
    return SumOverWarp(warp_totals_[threadIdx.x % kWarp]);
  }

  // sums and carries = matrix * inputs
  __device__ void Multiply() {
    struct alignas(kChunk * sizeof(uint16)) Codes {
      uint16 item[kChunk];
    };
    using Weights = Pack<kChunk>;
    const auto *next_codes =
        reinterpret_cast<const Codes *>(matrix_.codes) + threadIdx.x;
    const auto *next_weights =
        reinterpret_cast<const Weights *>(matrix_.values) + threadIdx.x;
    Codes coming_codes = LoadOnce(next_codes);
    Weights coming_weights = LoadOnce(next_weights);
    Values *row = sums_ + matrix_.first_rows[threadIdx.x];
    Values sum{};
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
        sum.AddScaled(weights[i], inputs[i]);
        if (codes.item[i] % 2) {
          *row++ = sum;
          sum = {};
        }
      }
    }
    carries_[threadIdx.x] = sum;
  }

  __device__ void UpdateNodes(int32 t, const Values &scale, float leak) {
    float *stored[kCount];
    for (int i = 0; i < kCount; ++i)
      stored[i] = args_.values[kBackward] +
                  args_.FrameIndex(sequences_[i], t) * args_.num_nodes;
    Values total{};
    // Each node is asked for a turn before it is used.
    const int32 last = args_.num_nodes - 1;
    DenominatorNode coming_node = args_.nodes[min(int32(threadIdx.x), last)];
    DealtMatrix::Carries coming_carries =
        matrix_.carries[min(int32(threadIdx.x), last)];
    for (int32 j = threadIdx.x; j <= last; j += blockDim.x) {
      const DenominatorNode node = coming_node;
      const DealtMatrix::Carries carries = coming_carries;
      coming_node = args_.nodes[min(int32(j + blockDim.x), last)];
      coming_carries = matrix_.carries[min(int32(j + blockDim.x), last)];
      const Values by_arcs = emissions_[node.arc_pdf],
                   by_loop = emissions_[node.loop_pdf];
      Values sum = sums_[j], kept = kBackward ? loops_[j] : inputs_[j], input;
      for (int32 k = 0; k < carries.count; ++k)
        sum.AddScaled(1, carries_[carries.first_thread + k]);
      for (int i = 0; i < kCount; ++i) {
        const NodeStep step = {node, by_arcs[i], by_loop[i], leak};
        if (kBackward) {
          const NodeStep::Backward back =
              step.Beta(sum[i] * scale[i], kept[i] * scale[i]);
          input[i] = back.input;
          kept[i] = back.kept;
          total[i] += back.share_of_total;
          __stcg(stored[i] + j, back.beta);
        } else {
          input[i] = step.Alpha(sum[i] * scale[i], kept[i] * scale[i]);
          total[i] += input[i];
          __stcg(stored[i] + j, input[i]);
        }
      }
      inputs_[j] = input;
      if (kBackward) loops_[j] = kept;
    }
    total = SumOverWarp(total);
    if (threadIdx.x % kWarp == 0) warp_totals_[threadIdx.x / kWarp] = total;
  }

  const Arguments &args_;
  const DenominatorTask &task_;
  const MatrixArguments &matrix_;
  Values *const warp_totals_, *const carries_, *const emissions_;
  Values *const inputs_, *const sums_, *const loops_;
  int32 sequences_[kCount];
};

// A block takes kCount sequences (x) in one direction (y) through all frames.
// Its threads share out the arcs, and then the nodes.
template <int kCount>
__global__ void __launch_bounds__(kMaxThreads)
    RecursionKernel(const Arguments args) {
  extern __shared__ float4 shared_memory[];
  auto *shared = reinterpret_cast<Pack<kCount> *>(shared_memory);
  if (blockIdx.y == 0)
    Recursion<kCount, false>(args, shared).Run();
  else
    Recursion<kCount, true>(args, shared).Run();
}

constexpr int32 kRowThreads = 512;

// A block takes a row, and divides each node's occupancy between its two pdfs.
// Neighbours take a sequence's successive frames, which both read the alphas
// between them.
__global__ void __launch_bounds__(kRowThreads, 4)
    PosteriorKernel(const Arguments args) {
  extern __shared__ float4 shared_memory[];
  const DenominatorTask &task = args.task;
  const int32 n = task.first_sequence + blockIdx.x / task.num_frames,
              t = blockIdx.x % task.num_frames, row = task.order.Row(n, t),
              pdfs = task.output.cols;
  auto *emissions = reinterpret_cast<float *>(shared_memory);
  auto *posteriors = reinterpret_cast<uint32 *>(emissions + pdfs);
  for (int32 pdf = threadIdx.x; pdf < pdfs; pdf += kRowThreads) {
    emissions[pdf] = expf(ClampOutput(task.output(row, pdf)));
    posteriors[pdf] = 0;
  }
  const int64 frame = args.FrameIndex(n, t);
  const double *logs = args.log_scales[0] + frame;
  // A warp's first two threads find the factors for all.
  const auto factor = static_cast<float>(
      threadIdx.x % kWarp == 0
          ? exp(logs[0] + args.log_scales[1][frame] - task.log_probs[n])
      : threadIdx.x % kWarp == 1 && t > 0 ? exp(logs[-1] - logs[0])
                                          : 0);
  const float scale = __shfl_sync(~0u, factor, 0),
              earlier_scale = __shfl_sync(~0u, factor, 1);
  __syncthreads();
  const float *alphas = args.values[0] + frame * args.num_nodes;
  const float *earlier = t > 0 ? alphas - args.num_nodes : alphas;
  const float *betas = args.values[1] + frame * args.num_nodes;
  for (int32 j = threadIdx.x; j < args.num_nodes; j += kRowThreads) {
    const DenominatorNode node = args.nodes[j];
    const NodeStep step = {node, 0, emissions[node.loop_pdf],
                           args.leak + (t == 0 ? 1 : 0)};
    const float beta = __ldcg(betas + j),
                occupancy = __ldcg(alphas + j) * scale * beta,
                looped = step.AlphaByLoop(__ldcg(earlier + j) * earlier_scale) *
                         scale * beta;
    AddPosterior(posteriors + node.loop_pdf, looped);
    AddPosterior(posteriors + node.arc_pdf, occupancy - looped);
  }
  __syncthreads();
  for (int32 pdf = threadIdx.x; pdf < pdfs; pdf += kRowThreads)
    task.posteriors(row, pdf) = posteriors[pdf] * (1 / kFixedOne);
}

void Launch(void (*kernel)(Arguments), dim3 grid, int32 threads,
            int32 shared_bytes, const DenominatorSetup &setup,
            const Arguments &args) {
  const cudaStream_t native = setup.stream.Native();
  KALDI_CUDA_CHECK(
      cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                           setup.limits.shared_bytes));
  kernel<<<grid, threads, shared_bytes, native>>>(args);
  KALDI_CUDA_CHECK(cudaGetLastError());
}

#endif

class ResidentDenominator final : public GpuDenominator {
 public:
  ResidentDenominator(const DenominatorSetup &setup, const NodeGraph &graph)
      : setup_(setup),
        threads_(ThreadsFor(graph)),
        workspace_(threads_, setup.num_pdfs,
                   static_cast<int32>(graph.nodes.size())),
        nodes_(setup.stream, Span<const DenominatorNode>(graph.nodes),
               kDenominatorOwner),
        matrices_{{setup.stream, DealArcs(graph, false, threads_)},
                  {setup.stream, DealArcs(graph, true, threads_)}} {}

  int32 Prepare(int32 num_sequences, int32 num_frames) override {
    const size_t floats = size_t{2} * num_frames * nodes_.Size();
    // More than fill the card at once would take more memory and no less time.
    const int32 block_pairs = std::max(
        1, setup_.limits.multiprocessors * (kMaxThreads / threads_) / 2);
    const int32 count = setup_.SequencesInATurn(
        num_sequences, floats,
        block_pairs *
            (workspace_.Bytes(2) <= setup_.limits.shared_bytes ? 2 : 1));
    in_a_block_ = count > block_pairs ? 2 : 1;
    values_.Reserve(setup_.stream, count * floats, kDenominatorOwner);
    log_scales_.Reserve(setup_.stream, size_t{2} * count * num_frames,
                        kDenominatorOwner);
    return count;
  }

  void Compute(const DenominatorTask &task) override {
    const size_t frames =
        static_cast<size_t>(task.num_sequences) * task.num_frames;
    [[maybe_unused]] const Arguments args = {
        task,
        static_cast<int32>(nodes_.Size()),
        setup_.leak,
        nodes_.Data(),
        {matrices_[0].AsArguments(), matrices_[1].AsArguments()},
        workspace_,
        {values_.Data(), values_.Data() + frames * nodes_.Size()},
        {log_scales_.Data(), log_scales_.Data() + frames}};
    KALDI_ASSERT(setup_.stream.OnGpu());
#ifdef __CUDACC__
    const bool backward = !task.posteriors.Empty();
    Launch(in_a_block_ == 1 ? RecursionKernel<1> : RecursionKernel<2>,
           dim3(DivideRoundingUp(task.num_sequences, in_a_block_),
                backward ? 2 : 1),
           threads_, workspace_.Bytes(in_a_block_), setup_, args);
    if (backward)
      Launch(PosteriorKernel, frames, kRowThreads, RowBytes(setup_.num_pdfs),
             setup_, args);
#endif
  }

 private:
  struct Matrix {
    Matrix(const Stream &stream, const DealtMatrix &dealt)
        : num_chunks(dealt.num_chunks),
          values(stream, Span<const float>(dealt.values), kDenominatorOwner),
          codes(stream, Span<const uint16>(dealt.codes), kDenominatorOwner),
          first_rows(stream, Span<const int32>(dealt.first_rows),
                     kDenominatorOwner),
          carries(stream, Span<const DealtMatrix::Carries>(dealt.carries),
                  kDenominatorOwner) {}

    MatrixArguments AsArguments() const {
      return {num_chunks, values.Data(), codes.Data(), first_rows.Data(),
              carries.Data()};
    }

    int32 num_chunks;
    DeviceBuffer<float> values;
    DeviceBuffer<uint16> codes;
    DeviceBuffer<int32> first_rows;
    DeviceBuffer<DealtMatrix::Carries> carries;
  };

  const DenominatorSetup setup_;
  const int32 threads_;
  const Workspace workspace_;
  const DeviceBuffer<DenominatorNode> nodes_;
  const Matrix matrices_[2];
  int32 in_a_block_ = 1;  // sequences
  DeviceBuffer<float> values_;
  DeviceBuffer<double> log_scales_;
};

}  // namespace

std::unique_ptr<GpuDenominator> MakeResidentDenominator(
    const DenominatorSetup &setup, const NodeGraph &graph) {
  if (graph.nodes.size() > DealtMatrix::kMaxRows) return nullptr;
  const Workspace workspace(ThreadsFor(graph), setup.num_pdfs,
                            static_cast<int32>(graph.nodes.size()));
  if (std::max(workspace.Bytes(1), RowBytes(setup.num_pdfs)) >
      setup.limits.shared_bytes)
    return nullptr;
  return std::make_unique<ResidentDenominator>(setup, graph);
}

}  // namespace chain

}  // namespace cortado
}  // namespace kaldi
