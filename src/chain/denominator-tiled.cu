// Every array has the sequences side by side, as its last index, so that an arc
// is read once for all of them and its values in one piece. Only alpha is kept
// for all frames: the backward pass adds up the posteriors as it goes.

#include <algorithm>
#include <future>

#include "chain/denominator-gpu.h"
#include "cudamatrix/kernel-pack.h"
#include "cudamatrix/kernel-warp.h"
#include "device/device-buffer.h"

namespace kaldi {
inline namespace cortado {

namespace chain {

namespace {

constexpr int kRows = TiledMatrix::kRows, kChunk = TiledMatrix::kChunk;
constexpr int kPair = 2;  // the sequences of one thread
using Pair = Pack<kPair>;
// A tile with more chunks than this is shared among the warps of a block.
constexpr int32 kMostChunksOfAWarp = 24;
constexpr int32 kWarpsInABlock = kRows;

// What a sequence's values are multiplied by at one frame.
struct Factors {
  float last_frame;  // one over its total
  // Backward only: these turn alpha times beta into an occupancy, and the
  // frame before's alpha into this frame's units.
  float occupancy, earlier_alpha;
};

// For what the launch does not write, so that loads may go ahead of stores.
template <typename T>
KALDI_HD T Read(const T *address) {
#ifdef __CUDA_ARCH__
  using Words =
      std::conditional_t<sizeof(T) == 16, uint4,
                         std::conditional_t<sizeof(T) == 8, uint2, uint32>>;
  static_assert(sizeof(Words) == sizeof(T));
  const Words words = __ldg(reinterpret_cast<const Words *>(address));
  T value;
  memcpy(&value, &words, sizeof(T));
  return value;
#else
  return *address;
#endif
}

// For what would only push more useful things out of the cache.
KALDI_HD inline Pair ReadOnce(const Pair *address) {
#ifdef __CUDA_ARCH__
  const float2 values = __ldcs(reinterpret_cast<const float2 *>(address));
  return {values.x, values.y};
#else
  return *address;
#endif
}

// Both at once. No sum comes near carrying into its neighbour.
KALDI_HD inline void AddPosteriors(uint32 *sums, const Pair &posteriors) {
#ifdef __CUDA_ARCH__
  const unsigned long long both =
      InFixedPoint(posteriors[0]) + (uint64{InFixedPoint(posteriors[1])} << 32);
  if (both != 0) atomicAdd(reinterpret_cast<unsigned long long *>(sums), both);
#else
  for (int i = 0; i < kPair; ++i) AddPosterior(sums + i, posteriors[i]);
#endif
}

// One direction's work at one frame. The matrices have a column for each pair
// of sequences.
struct Sweep {
  const TiledMatrix::Tile *tiles;
  const TiledMatrix::Chunk *chunks;
  int32 num_tiles, num_shared_tiles;
  int32 num_pairs;
  float leak;
  const Factors *factors;
  const Pair *emissions;
  const Pair *inputs;  // null at the direction's first frame
  Pair *next_inputs;
  float *totals;  // by sequence and block
  // Backward only.
  const Pair *later_emissions = nullptr;
  const Pair *alphas = nullptr, *earlier_alphas = nullptr;  // null at frame 0
  uint32 *posteriors = nullptr;

  int32 NumBlocks() const {
    return num_shared_tiles +
           DivideRoundingUp(num_tiles - num_shared_tiles, kWarpsInABlock);
  }
};

// A sweep, for one pair of sequences.
template <bool kBackward>
class PairSweep {
 public:
  KALDI_HD PairSweep(const Sweep &sweep, int32 pair)
      : sweep_(sweep),
        pair_(pair),
        factors_{sweep.factors[kPair * pair], sweep.factors[kPair * pair + 1]} {
  }

  // Adds every `parts`-th chunk of the tile.
  KALDI_HD void Multiply(const TiledMatrix::Tile &tile, int32 part, int32 parts,
                         Pair (&sums)[kRows]) const {
    struct alignas(16) Columns {
      int32 item[kChunk];
    };
    const int32 first = Read(&tile.first_chunk) + part,
                end = Read(&tile.end_chunk);
    if (!sweep_.inputs || first >= end) return;
    const auto columns_of = [&](int32 i) {
      return Read(reinterpret_cast<const Columns *>(sweep_.chunks[i].columns));
    };
    Columns columns = columns_of(first);
    for (int32 i = first; i < end; i += parts) {
      Pair values[kChunk];
      for (int k = 0; k < kChunk; ++k)
        values[k] = Read(sweep_.inputs + At(columns.item[k]));
      columns = columns_of(std::min(i + parts, end - 1));
      for (int k = 0; k < kChunk; ++k) {
        for (int r = 0; r < kRows; r += 4) {
          const Pack<4> weights = Read(reinterpret_cast<const Pack<4> *>(
              &sweep_.chunks[i].values[k][r]));
          for (int w = 0; w < 4; ++w)
            sums[r + w].AddScaled(weights[w], values[k]);
        }
      }
    }
  }

  // Updates kCount of the tile's nodes from their rows of the product. All
  // their loads come before any store.
  template <int kCount>
  KALDI_HD void Finish(const TiledMatrix::Tile &tile, int32 first,
                       const Pair *arcs) {
    Loaded loaded[kCount];
    for (int r = 0; r < kCount; ++r) loaded[r] = Load(tile, first + r);
    for (int r = 0; r < kCount; ++r)
      if (loaded[r].row >= 0) Update(loaded[r], arcs[r]);
  }

  KALDI_HD void DoWhole(const TiledMatrix::Tile &tile) {
    constexpr int kAtOnce = kBackward ? 2 : 4;
    Pair sums[kRows] = {};
    Multiply(tile, 0, 1, sums);
    for (int r = 0; r < kRows; r += kAtOnce) Finish<kAtOnce>(tile, r, sums + r);
  }

  KALDI_HD const Pair &Total() const { return total_; }

 private:
  struct Loaded {
    int32 row;
    DenominatorNode node;
    Pair by_arcs, by_loop, kept, alpha, earlier_alpha;
  };

  KALDI_HD int32 At(int32 row) const { return row * sweep_.num_pairs + pair_; }

  KALDI_HD Loaded Load(const TiledMatrix::Tile &tile, int32 r) const {
    Loaded loaded = {};
    loaded.row = Read(&tile.rows[r]);
    const DenominatorNode node = loaded.node = Read(&tile.nodes[r]);
    const int32 own = At(std::max(loaded.row, 0));
    loaded.by_arcs = Read(sweep_.emissions + At(node.arc_pdf));
    loaded.by_loop = Read(sweep_.emissions + At(node.loop_pdf));
    if (sweep_.inputs) loaded.kept = Read(sweep_.inputs + own);
    if (!kBackward) return loaded;
    loaded.alpha = ReadOnce(sweep_.alphas + own);
    if (sweep_.earlier_alphas)
      loaded.earlier_alpha = ReadOnce(sweep_.earlier_alphas + own);
    if (!sweep_.inputs) return loaded;
    // The input has the emission of entering, and the self-loop needs its own.
    const Pair entering = Read(sweep_.later_emissions + At(node.arc_pdf)),
               looping = Read(sweep_.later_emissions + At(node.loop_pdf));
    for (int i = 0; i < kPair; ++i)
      loaded.kept[i] =
          loaded.kept[i] / entering[i] * looping[i] * node.loop_prob;
    return loaded;
  }

  KALDI_HD void Update(const Loaded &at, const Pair &arcs) {
    Pair input, entered, looped;
    for (int i = 0; i < kPair; ++i) {
      const Factors &by = factors_[i];
      NodeStep step = {at.node, at.by_arcs[i], at.by_loop[i],
                       sweep_.leak + (sweep_.inputs ? 0 : 1)};
      if (!kBackward) {
        input[i] =
            step.Alpha(arcs[i] * by.last_frame, at.kept[i] * by.last_frame);
        total_[i] += input[i];
        continue;
      }
      const NodeStep::Backward back =
          step.Beta(arcs[i] * by.last_frame, at.kept[i] * by.last_frame);
      input[i] = back.input;
      total_[i] += back.share_of_total;
      step.leak = sweep_.leak + (sweep_.earlier_alphas ? 0 : 1);
      looped[i] = step.AlphaByLoop(at.earlier_alpha[i] * by.earlier_alpha) *
                  by.occupancy * back.beta;
      entered[i] = at.alpha[i] * by.occupancy * back.beta - looped[i];
    }
    sweep_.next_inputs[At(at.row)] = input;
    if (!kBackward) return;
    AddPosteriors(sweep_.posteriors + kPair * At(at.node.loop_pdf), looped);
    AddPosteriors(sweep_.posteriors + kPair * At(at.node.arc_pdf), entered);
  }

  const Sweep &sweep_;
  const int32 pair_;
  const Factors factors_[kPair];
  Pair total_ = {};
};

#ifdef __CUDACC__

// Block y takes 32 pairs of sequences, one for each thread x. In the first
// blocks x, the warps share out one tile's chunks and then take a row each. In
// the others they take a tile each.
template <bool kBackward>
__global__ void __launch_bounds__(32 * kWarpsInABlock, 3)
    SweepKernel(const Sweep sweep) {
  __shared__ Pair parts[kRows + 1][kWarpsInABlock][32];
  const int32 warp = threadIdx.y, pair = blockIdx.y * 32 + threadIdx.x,
              block = blockIdx.x;
  const bool has_pair = pair < sweep.num_pairs;
  const auto sum_of_parts = [&](int32 row) {
    Pair sum = parts[row][0][threadIdx.x];
    for (int part = 1; part < kWarpsInABlock; ++part)
      sum.AddScaled(1, parts[row][part][threadIdx.x]);
    return sum;
  };
  PairSweep<kBackward> own(sweep, has_pair ? pair : 0);
  if (block < sweep.num_shared_tiles) {
    Pair sums[kRows] = {};
    own.Multiply(sweep.tiles[block], warp, kWarpsInABlock, sums);
    for (int r = 0; r < kRows; ++r) parts[r][warp][threadIdx.x] = sums[r];
    __syncthreads();
    const Pair arcs = sum_of_parts(warp);
    if (has_pair) own.template Finish<1>(sweep.tiles[block], warp, &arcs);
  } else if (const int32 tile =
                 sweep.num_shared_tiles +
                 (block - sweep.num_shared_tiles) * kWarpsInABlock + warp;
             tile < sweep.num_tiles && has_pair) {
    own.DoWhole(sweep.tiles[tile]);
  }
  parts[kRows][warp][threadIdx.x] = own.Total();
  __syncthreads();
  if (warp != 0 || !has_pair) return;
  const Pair total = sum_of_parts(kRows);
  for (int i = 0; i < kPair; ++i)
    sweep.totals[(kPair * pair + i) * gridDim.x + block] = total[i];
}

#endif

template <bool kBackward>
void RunSweep([[maybe_unused]] const Stream &stream, const Sweep &sweep) {
  const int32 blocks = sweep.NumBlocks();
#ifdef __CUDACC__
  if (stream.OnGpu()) {
    SweepKernel<kBackward>
        <<<dim3(blocks, DivideRoundingUp(sweep.num_pairs, 32)),
           dim3(32, kWarpsInABlock), 0, stream.Native()>>>(sweep);
    return KALDI_CUDA_CHECK(cudaGetLastError());
  }
#endif
  std::fill_n(sweep.totals, kPair * sweep.num_pairs * blocks, 0.0f);
  for (int32 pair = 0; pair < sweep.num_pairs; ++pair) {
    PairSweep<kBackward> own(sweep, pair);
    for (int32 i = 0; i < sweep.num_tiles; ++i) own.DoWhole(sweep.tiles[i]);
    for (int i = 0; i < kPair; ++i)
      sweep.totals[(kPair * pair + i) * blocks] = own.Total()[i];
  }
}

// The logs of what has been divided out, and the factors that follow.
struct Books {
  DenominatorTask task;
  int32 width;  // the sequences, rounded up to pairs
  float leak;
  const float *totals;
  double *forward;   // by sequence: before each frame, and after the last
  double *backward;  // by sequence: after the frame that is next
  Factors *factors;

  KALDI_HD double *Forward(int32 n) const {
    return forward + int64{n} * (task.num_frames + 1);
  }
};

void AfterForward(const Stream &stream, const Books &books, int32 blocks,
                  int32 t) {
  KALDI_FOR_EACH_WARP(
      stream, books.width, (Warp warp) {
        const int32 n = warp.item;
        const double total = warp.SumOf(books.totals + n * blocks, blocks);
        if (warp.lane != 0) return;
        double *logs = books.Forward(n);
        if (t == 0) logs[0] = 0;
        logs[t + 1] = logs[t] + log(total);
        books.factors[n].last_frame = static_cast<float>(1 / total);
        if (t + 1 == books.task.num_frames && n < books.task.num_sequences)
          books.task.log_probs[books.task.first_sequence + n] =
              logs[t + 1] + log1p(double{books.leak});
      });
}

void BeforeBackward(const Stream &stream, const Books &books, int32 blocks,
                    int32 t) {
  KALDI_FOR_EACH_WARP(
      stream, books.width, (Warp warp) {
        const int32 n = warp.item, frames = books.task.num_frames;
        const bool is_first = t + 1 == frames;
        const double total =
            is_first ? 1 : warp.SumOf(books.totals + n * blocks, blocks);
        if (warp.lane != 0) return;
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
                     int32 width, Pair *emissions) {
  const int32 pdfs = task.output.cols;
  KALDI_FOR_EACH(
      stream, task.num_frames * pdfs, width, (int32 r, int32 n) {
        const int32 sequence =
            task.first_sequence + std::min(n, task.num_sequences - 1);
        emissions[(int64{r} * width + n) / kPair][n % kPair] = expf(ClampOutput(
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
      : setup_(setup), num_nodes_(graph.nodes.size()) {
    std::future<TiledMatrix> reverse =
        std::async(std::launch::async, TileArcs, std::cref(graph), true);
    forward_ = Upload(TileArcs(graph, false));
    backward_ = Upload(reverse.get());
  }

  int32 Prepare(int32 num_sequences, int32 num_frames) override {
    const size_t frames = num_frames, pdfs = setup_.num_pdfs;
    const int32 count = setup_.SequencesInATurn(
        num_sequences, frames * (num_nodes_ + 2 * pdfs) + 2 * num_nodes_,
        num_sequences);
    const auto reserve = [&](auto *buffer, size_t for_a_pair) {
      buffer->Reserve(setup_.stream,
                      DivideRoundingUp(count, kPair) * for_a_pair,
                      kDenominatorOwner);
    };
    reserve(&alphas_, frames * num_nodes_);
    reserve(&emissions_, frames * pdfs);
    reserve(&backward_inputs_, 2 * num_nodes_);
    reserve(&posteriors_, kPair * frames * pdfs);
    reserve(&totals_, kPair * forward_.tiles.Size());
    reserve(&logs_, kPair * (frames + 2));
    reserve(&factors_, kPair);
    return count;
  }

  void Compute(const DenominatorTask &task) override {
    const Stream &stream = setup_.stream;
    const int32 pairs = DivideRoundingUp(task.num_sequences, kPair),
                width = kPair * pairs, frames = task.num_frames;
    const size_t by_node = num_nodes_ * pairs,
                 by_pdf = size_t{1} * setup_.num_pdfs * pairs;
    const Books books = {task,
                         width,
                         setup_.leak,
                         totals_.Data(),
                         logs_.Data() + width,
                         logs_.Data(),
                         factors_.Data()};
    const auto alphas = [&](int32 t) {
      return t < 0 ? nullptr : alphas_.Data() + t * by_node;
    };
    const auto sweep_of = [&](const Matrix &matrix, int32 t, const Pair *inputs,
                              Pair *next) {
      return Sweep{matrix.tiles.Data(),
                   matrix.chunks.Data(),
                   static_cast<int32>(matrix.tiles.Size()),
                   matrix.num_shared_tiles,
                   pairs,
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
      const Sweep sweep = sweep_of(forward_, t, alphas(t - 1), alphas(t));
      RunSweep<false>(stream, sweep);
      AfterForward(stream, books, sweep.NumBlocks(), t);
    }
    if (task.posteriors.Empty()) return;
    stream.FillBytes(posteriors_.Data(), 0,
                     frames * by_pdf * kPair * sizeof(uint32));
    const auto inputs = [&](int32 t) {
      return t == frames ? nullptr : backward_inputs_.Data() + t % 2 * by_node;
    };
    for (int32 t = frames - 1; t >= 0; --t) {
      Sweep sweep = sweep_of(backward_, t, inputs(t + 1), inputs(t));
      sweep.later_emissions = sweep.emissions + by_pdf;
      sweep.alphas = alphas(t);
      sweep.earlier_alphas = alphas(t - 1);
      sweep.posteriors = posteriors_.Data() + t * by_pdf * kPair;
      BeforeBackward(stream, books, sweep.NumBlocks(), t);
      RunSweep<true>(stream, sweep);
    }
    ScatterPosteriors(stream, task, width, posteriors_.Data());
  }

 private:
  struct Matrix {
    DeviceBuffer<TiledMatrix::Tile> tiles;
    DeviceBuffer<TiledMatrix::Chunk> chunks;
    int32 num_shared_tiles = 0;
  };

  Matrix Upload(const TiledMatrix &tiled) const {
    const auto is_shared = [](const TiledMatrix::Tile &tile) {
      return tile.end_chunk - tile.first_chunk > kMostChunksOfAWarp;
    };
    return {{setup_.stream, Span<const TiledMatrix::Tile>(tiled.tiles),
             kDenominatorOwner},
            {setup_.stream, Span<const TiledMatrix::Chunk>(tiled.chunks),
             kDenominatorOwner},
            static_cast<int32>(std::count_if(tiled.tiles.begin(),
                                             tiled.tiles.end(), is_shared))};
  }

  const DenominatorSetup setup_;
  const size_t num_nodes_;
  Matrix forward_, backward_;
  DeviceBuffer<Pair> alphas_, emissions_, backward_inputs_;
  DeviceBuffer<float> totals_;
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
