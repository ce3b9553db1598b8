// Every array has the sequences side by side, as its last index, so that an arc
// is read once for all of them and its values in one piece. Only alpha is kept
// for all frames: the backward pass adds up the posteriors as it goes.

#include <algorithm>
#include <future>

#include "chain/denominator-gpu.h"
#include "cudamatrix/kernel-pack.h"
#include "cudamatrix/kernel-team.h"
#include "device/device-buffer.h"

namespace kaldi {
inline namespace cortado {

namespace chain {

namespace {

constexpr int kRows = TiledMatrix::kRows, kChunk = TiledMatrix::kChunk;
constexpr int kPair = 2;  // the sequences of one thread
using Pair = Pack<kPair>;
constexpr int32 kBlocksOnAMultiprocessor = 4;

// What a sequence's values are multiplied by at one frame.
struct Factors {
  float last_frame;  // one over its total
  // Backward only: these turn alpha times beta into an occupancy, and the
  // frame before's alpha into this frame's units.
  float occupancy, earlier_alpha;
};

// One direction's work at one frame.
struct Sweep {
  const TiledMatrix::Tile *tiles;
  const TiledMatrix::Chunk *chunks;
  const DenominatorNode *nodes;
  int32 num_tiles;
  int32 width;  // the sequences, rounded up to pairs
  float leak;
  const Factors *factors;
  const float *emissions;
  const float *inputs;  // null at the direction's first frame
  float *next_inputs;
  float *totals;  // by sequence and block
  // Backward only.
  float *kept = nullptr;
  const float *alphas = nullptr, *earlier_alphas = nullptr;  // null at frame 0
  uint32 *posteriors = nullptr;

  KALDI_HD int64 At(int32 row, int32 n) const { return int64{row} * width + n; }
  KALDI_HD Pair LoadOrZero(const float *values, int32 row, int32 n) const {
    return values ? Pair::Load(values + At(row, n)) : Pair::Filled(0);
  }

  // Adds every `parts`-th chunk of the tile, for sequences n and n + 1.
  KALDI_HD void Multiply(const TiledMatrix::Tile &tile, int32 part, int32 parts,
                         int32 n, Pair (&sums)[kRows]) const {
    for (int32 i = tile.first_chunk + part; inputs && i < tile.end_chunk;
         i += parts) {
      const TiledMatrix::Chunk &chunk = chunks[i];
      Pair values[kChunk];
      for (int k = 0; k < kChunk; ++k)
        values[k] = Pair::Load(inputs + At(chunk.columns[k], n));
      for (int k = 0; k < kChunk; ++k)
        for (int r = 0; r < kRows; ++r)
          sums[r].AddScaled(chunk.values[k][r], values[k]);
    }
  }
};

// Asks for all that a node needs besides the product, so that it arrives while
// that is taken.
template <bool kBackward>
class NodeUpdate {
 public:
  KALDI_HD NodeUpdate(const Sweep &sweep, int32 j, int32 n)
      : sweep_(sweep),
        j_(j),
        n_(n),
        node_(sweep.nodes[j]),
        by_arcs_(Pair::Load(sweep.emissions + sweep.At(node_.arc_pdf, n))),
        by_loop_(Pair::Load(sweep.emissions + sweep.At(node_.loop_pdf, n))),
        kept_(sweep.LoadOrZero(
            kBackward && sweep.inputs ? sweep.kept : sweep.inputs, j, n)),
        alpha_(sweep.LoadOrZero(kBackward ? sweep.alphas : nullptr, j, n)),
        earlier_(sweep.LoadOrZero(kBackward ? sweep.earlier_alphas : nullptr, j,
                                  n)) {}

  KALDI_HD void Finish(const Pair &arcs, Pair *total) const {
    Pair input, kept;
    for (int i = 0; i < kPair; ++i) {
      const Factors by = sweep_.factors[n_ + i];
      const NodeStep step = {node_, by_arcs_[i], by_loop_[i],
                             sweep_.leak + (sweep_.inputs ? 0 : 1)};
      if (!kBackward) {
        input[i] =
            step.Alpha(arcs[i] * by.last_frame, kept_[i] * by.last_frame);
        (*total)[i] += input[i];
        continue;
      }
      const NodeStep::Backward back =
          step.Beta(arcs[i] * by.last_frame, kept_[i] * by.last_frame);
      input[i] = back.input;
      kept[i] = back.kept;
      (*total)[i] += back.share_of_total;
      NodeStep forward = step;
      forward.leak = sweep_.leak + (sweep_.earlier_alphas ? 0 : 1);
      const float occupancy = alpha_[i] * by.occupancy * back.beta,
                  looped = forward.AlphaByLoop(earlier_[i] * by.earlier_alpha) *
                           by.occupancy * back.beta;
      AddPosterior(sweep_.posteriors + sweep_.At(node_.loop_pdf, n_ + i),
                   looped);
      AddPosterior(sweep_.posteriors + sweep_.At(node_.arc_pdf, n_ + i),
                   occupancy - looped);
    }
    input.Store(sweep_.next_inputs + sweep_.At(j_, n_));
    if (kBackward) kept.Store(sweep_.kept + sweep_.At(j_, n_));
  }

 private:
  const Sweep &sweep_;
  const int32 j_, n_;
  const DenominatorNode node_;
  const Pair by_arcs_, by_loop_, kept_, alpha_, earlier_;
};

#ifdef __CUDACC__

// Block x takes some tiles, and block y 32 pairs of sequences, one for each
// thread x. The warps share out a tile's chunks, and then take a row each.
template <bool kBackward>
__global__ void __launch_bounds__(32 * kRows, kBlocksOnAMultiprocessor)
    SweepKernel(const Sweep sweep) {
  __shared__ Pair parts[kRows][kRows][32];
  const int32 warp = threadIdx.y,
              wanted = (blockIdx.y * 32 + threadIdx.x) * kPair;
  const bool has_pair = wanted < sweep.width;
  const int32 n = has_pair ? wanted : 0;
  const auto sum_of_parts = [&](int32 row) {
    Pair sum = parts[row][0][threadIdx.x];
    for (int part = 1; part < kRows; ++part)
      sum.AddScaled(1, parts[row][part][threadIdx.x]);
    return sum;
  };
  Pair total = Pair::Filled(0);
  for (int32 i = blockIdx.x; i < sweep.num_tiles; i += gridDim.x) {
    const int32 row = sweep.tiles[i].rows[warp];
    const NodeUpdate<kBackward> update(sweep, max(row, 0), n);
    Pair sums[kRows] = {};
    sweep.Multiply(sweep.tiles[i], warp, kRows, n, sums);
    for (int r = 0; r < kRows; ++r) parts[r][warp][threadIdx.x] = sums[r];
    __syncthreads();
    const Pair arcs = sum_of_parts(warp);
    __syncthreads();
    if (has_pair && row >= 0) update.Finish(arcs, &total);
  }
  parts[0][warp][threadIdx.x] = total;
  __syncthreads();
  if (warp != 0 || !has_pair) return;
  total = sum_of_parts(0);
  for (int i = 0; i < kPair; ++i)
    sweep.totals[(n + i) * gridDim.x + blockIdx.x] = total[i];
}

#endif

template <bool kBackward>
void RunSweep([[maybe_unused]] const Stream &stream, const Sweep &sweep,
              int32 blocks) {
#ifdef __CUDACC__
  if (stream.OnGpu()) {
    SweepKernel<kBackward>
        <<<dim3(blocks, DivideRoundingUp(sweep.width, 32 * kPair)),
           dim3(32, kRows), 0, stream.Native()>>>(sweep);
    return KALDI_CUDA_CHECK(cudaGetLastError());
  }
#endif
  for (int32 n = 0; n < sweep.width; n += kPair) {
    for (int32 block = 0; block < blocks; ++block) {
      Pair total = Pair::Filled(0);
      for (int32 i = block; i < sweep.num_tiles; i += blocks) {
        Pair sums[kRows] = {};
        sweep.Multiply(sweep.tiles[i], 0, 1, n, sums);
        for (int r = 0; r < kRows; ++r)
          if (const int32 row = sweep.tiles[i].rows[r]; row >= 0)
            NodeUpdate<kBackward>(sweep, row, n).Finish(sums[r], &total);
      }
      for (int i = 0; i < kPair; ++i)
        sweep.totals[(n + i) * blocks + block] = total[i];
    }
  }
}

// The logs of what has been divided out, and the factors that follow.
struct Books {
  DenominatorTask task;
  int32 width, blocks;
  float leak;
  const float *totals;
  double *forward;   // by sequence: before each frame, and after the last
  double *backward;  // by sequence: after the frame that is next
  Factors *factors;

  KALDI_HD double *Forward(int32 n) const {
    return forward + int64{n} * (task.num_frames + 1);
  }
};

void AfterForward(const Stream &stream, const Books &books, int32 t) {
  KALDI_FOR_EACH_TEAM(
      stream, books.width, (Team team) {
        const int32 n = team.item;
        const double total =
            team.SumOf(books.totals + n * books.blocks, books.blocks);
        if (team.lane != 0) return;
        double *logs = books.Forward(n);
        if (t == 0) logs[0] = 0;
        logs[t + 1] = logs[t] + log(total);
        books.factors[n].last_frame = static_cast<float>(1 / total);
        if (t + 1 == books.task.num_frames && n < books.task.num_sequences)
          books.task.log_probs[books.task.first_sequence + n] =
              logs[t + 1] + log1p(double{books.leak});
      });
}

void BeforeBackward(const Stream &stream, const Books &books, int32 t) {
  KALDI_FOR_EACH_TEAM(
      stream, books.width, (Team team) {
        const int32 n = team.item, frames = books.task.num_frames;
        const bool is_first = t + 1 == frames;
        const double total =
            is_first
                ? 1
                : team.SumOf(books.totals + n * books.blocks, books.blocks);
        if (team.lane != 0) return;
        const double *logs = books.Forward(n);
        const double divided = books.backward[n] =
            is_first ? 0 : books.backward[n] + log(total);
        books.factors[n] = {
            static_cast<float>(1 / total),
            static_cast<float>(exp(logs[t] + divided - logs[frames]) /
                               (1.0 + books.leak)),
            t > 0 ? static_cast<float>(exp(logs[t - 1] - logs[t])) : 0};
      });
}

// A spare sequence repeats the last.
void GatherEmissions(const Stream &stream, const DenominatorTask &task,
                     int32 width, float *emissions) {
  const int32 pdfs = task.output.cols;
  KALDI_FOR_EACH(
      stream, task.num_frames * pdfs, width, (int32 r, int32 n) {
        const int32 sequence =
            task.first_sequence + std::min(n, task.num_sequences - 1);
        emissions[int64{r} * width + n] = expf(ClampOutput(
            task.output(task.order.Row(sequence, r / pdfs), r % pdfs)));
      });
}

void ScatterPosteriors(const Stream &stream, const DenominatorTask &task,
                       int32 width, const uint32 *sums) {
  const int32 pdfs = task.output.cols;
  KALDI_FOR_EACH(
      stream, task.num_frames * task.num_sequences, pdfs, (int32 r, int32 pdf) {
        const int32 t = r / task.num_sequences, n = r % task.num_sequences;
        task.posteriors(task.order.Row(task.first_sequence + n, t), pdf) =
            static_cast<float>(sums[(int64{t} * pdfs + pdf) * width + n]) /
            kFixedOne;
      });
}

class TiledDenominator final : public GpuDenominator {
 public:
  TiledDenominator(const DenominatorSetup &setup, const NodeGraph &graph)
      : setup_(setup),
        nodes_(setup.stream, Span<const DenominatorNode>(graph.nodes),
               kDenominatorOwner) {
    std::future<TiledMatrix> reverse =
        std::async(std::launch::async, TileArcs, std::cref(graph), true);
    forward_ = Upload(TileArcs(graph, false));
    backward_ = Upload(reverse.get());
    blocks_ = static_cast<int32>(std::min<int64>(
        forward_.tiles.Size(),
        int64{setup.limits.multiprocessors} * kBlocksOnAMultiprocessor));
  }

  int32 Prepare(int32 num_sequences, int32 num_frames) override {
    const size_t nodes = nodes_.Size(), frames = num_frames,
                 pdfs = setup_.num_pdfs;
    const int32 count = setup_.SequencesInATurn(
        num_sequences, frames * (nodes + 2 * pdfs) + 3 * nodes, num_sequences);
    const auto reserve = [&](auto *buffer, size_t for_each) {
      buffer->Reserve(setup_.stream, RoundUpToMultiple(count, kPair) * for_each,
                      kDenominatorOwner);
    };
    reserve(&alphas_, frames * nodes);
    reserve(&emissions_, frames * pdfs);
    reserve(&posteriors_, frames * pdfs);
    reserve(&backward_values_, 3 * nodes);
    reserve(&totals_, blocks_);
    reserve(&logs_, frames + 2);
    reserve(&factors_, 1);
    return count;
  }

  void Compute(const DenominatorTask &task) override {
    const Stream &stream = setup_.stream;
    const int32 width = RoundUpToMultiple(task.num_sequences, kPair),
                frames = task.num_frames;
    const size_t by_node = nodes_.Size() * width,
                 by_pdf = size_t{1} * setup_.num_pdfs * width;
    const Books books = {task,         width,          blocks_,
                         setup_.leak,  totals_.Data(), logs_.Data() + width,
                         logs_.Data(), factors_.Data()};
    const auto alphas = [&](int32 t) {
      return t < 0 ? nullptr : alphas_.Data() + t * by_node;
    };
    const auto sweep_of = [&](const Matrix &matrix, int32 t,
                              const float *inputs, float *next) {
      return Sweep{matrix.tiles.Data(),
                   matrix.chunks.Data(),
                   nodes_.Data(),
                   static_cast<int32>(matrix.tiles.Size()),
                   width,
                   setup_.leak,
                   factors_.Data(),
                   emissions_.Data() + t * by_pdf,
                   inputs,
                   next,
                   totals_.Data()};
    };
    GatherEmissions(stream, task, width, emissions_.Data());
    factors_.SetZero();
    for (int32 t = 0; t < frames; ++t) {
      RunSweep<false>(stream, sweep_of(forward_, t, alphas(t - 1), alphas(t)),
                      blocks_);
      AfterForward(stream, books, t);
    }
    if (task.posteriors.Empty()) return;
    stream.FillBytes(posteriors_.Data(), 0, frames * by_pdf * sizeof(uint32));
    const auto inputs = [&](int32 t) {
      return t == frames ? nullptr : backward_values_.Data() + t % 2 * by_node;
    };
    for (int32 t = frames - 1; t >= 0; --t) {
      Sweep sweep = sweep_of(backward_, t, inputs(t + 1), inputs(t));
      sweep.kept = backward_values_.Data() + 2 * by_node;
      sweep.alphas = alphas(t);
      sweep.earlier_alphas = alphas(t - 1);
      sweep.posteriors = posteriors_.Data() + t * by_pdf;
      BeforeBackward(stream, books, t);
      RunSweep<true>(stream, sweep, blocks_);
    }
    ScatterPosteriors(stream, task, width, posteriors_.Data());
  }

 private:
  struct Matrix {
    DeviceBuffer<TiledMatrix::Tile> tiles;
    DeviceBuffer<TiledMatrix::Chunk> chunks;
  };

  Matrix Upload(const TiledMatrix &tiled) const {
    return {{setup_.stream, Span<const TiledMatrix::Tile>(tiled.tiles),
             kDenominatorOwner},
            {setup_.stream, Span<const TiledMatrix::Chunk>(tiled.chunks),
             kDenominatorOwner}};
  }

  const DenominatorSetup setup_;
  const DeviceBuffer<DenominatorNode> nodes_;
  Matrix forward_, backward_;
  int32 blocks_ = 0;
  DeviceBuffer<float> alphas_, emissions_, backward_values_, totals_;
  DeviceBuffer<uint32> posteriors_;
  DeviceBuffer<double> logs_;
  DeviceBuffer<Factors> factors_;
};

}  // namespace

std::unique_ptr<GpuDenominator> MakeTiledDenominator(
    const DenominatorSetup &setup, const NodeGraph &graph) {
  return std::make_unique<TiledDenominator>(setup, graph);
}

}  // namespace chain

}  // namespace cortado
}  // namespace kaldi
