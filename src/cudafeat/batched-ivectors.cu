// Utterances are cut into pieces that end at each request. A piece's frames are
// summed by Gaussian, two matrix products turn those sums into its terms of the
// normal equations, and running totals over an utterance's pieces give each
// request's equations.

#include "cudafeat/batched-ivectors.h"

#include "cudamatrix/kernel-warp.h"
#include "ivector/ivector-stats.h"

namespace kaldi {
inline namespace cortado {

struct BatchedIvectors::Piece {
  FrameRows rows;
  int32 request;  // that ends here, or -1
  bool starts_utterance;
  // Of a stream: those before its first piece, and then after each.
  double *totals;
};

namespace {

using Piece = BatchedIvectors::Piece;

constexpr const char *kOwner = "i-vector statistics";
// A piece's frames are summed in turn, in single precision.
constexpr int32 kMaxPieceFrames = 256;

// At least one piece.
void AddPieces(FrameRows rows, size_t request, bool starts_utterance,
               double *totals, std::vector<Piece> *pieces) {
  int32 done = 0;
  do {
    const int32 count = std::min(kMaxPieceFrames, rows.count - done);
    pieces->push_back({{rows.first + done, count},
                       -1,
                       starts_utterance && done == 0,
                       totals});
    done += count;
  } while (done < rows.count);
  pieces->back().request = static_cast<int32>(request);
}

std::vector<Piece> CutIntoPieces(const FrameBatch &batch,
                                 Span<const IvectorRequest> requests) {
  std::vector<Piece> pieces;
  int32 done = 0;
  for (size_t i = 0; i < requests.size; ++i) {
    const auto [utterance, frame] = requests[i];
    KALDI_ASSERT(frame >= 0 &&
                 static_cast<size_t>(utterance) < batch.Utterances().size());
    const bool starts = i == 0 || utterance != requests[i - 1].utterance;
    if (starts) done = 0;
    const FrameRows rows = batch.Utterances()[utterance];
    const int32 end = std::min(frame, rows.count - 1) + 1;
    KALDI_ASSERT(end >= done);
    AddPieces({rows.first + done, end - done}, i, starts, nullptr, &pieces);
    done = end;
  }
  return pieces;
}

// Where element (row, 0) would be in an upper triangle stored row by row.
KALDI_HD int32 UpperRowOffset(int32 row, int32 dim) {
  return row * dim - TriangleSize(row);
}

DeviceMatrix UploadStacked(
    const Stream &stream, const IvectorExtractor &extractor,
    const Matrix<double> &(IvectorExtractor::*part)(int32) const) {
  Matrix<float> stacked(extractor.NumGauss() * extractor.FeatDim(),
                        (extractor.*part)(0).NumCols());
  float *next = stacked.Data();
  for (int32 g = 0; g < extractor.NumGauss(); ++g)
    for (const double value : (extractor.*part)(g).Elements())
      *next++ = static_cast<float>(value);
  return {stream, stacked, kOwner};
}

// One work item for each element of the results.
void DeriveTerms(const Stream &stream, MatrixView<const float> projections,
                 MatrixView<const float> precisions, MatrixView<float> linear,
                 MatrixView<float> quadratic) {
  const int32 feat_dim = precisions.cols, dim = projections.cols;
  KALDI_FOR_EACH(
      stream, linear.rows, dim, (int32 r, int32 c) {
        const int32 first = r - r % feat_dim;
        double sum = 0;
        for (int32 d = 0; d < feat_dim; ++d)
          sum += double{precisions(r, d)} * projections(first + d, c);
        linear(r, c) = static_cast<float>(sum);
      });
  KALDI_FOR_EACH(
      stream, quadratic.rows * dim, dim, (int32 r, int32 j) {
        const int32 g = r / dim, i = r % dim;
        if (j < i) return;
        double sum = 0;
        for (int32 d = g * feat_dim; d < (g + 1) * feat_dim; ++d)
          sum += double{projections(d, i)} * linear(d, j);
        quadratic(g, UpperRowOffset(i, dim) + j) = static_cast<float>(sum);
        if (j == 0) quadratic(g, quadratic.cols - 1) = 1;
      });
}

// Only one thread adds to each total, so the order is fixed. The GPU uses an
// atomic because the thread need not then wait for the old value.
KALDI_HD void AddTo(float *total, float value) {
#ifdef __CUDA_ARCH__
  atomicAdd(total, value);
#else
  *total += value;
#endif
}

// One work item for each dimension of each piece, and one for its counts.
void SumByGaussian(const Stream &stream, Span<const Piece> pieces,
                   const FramePosteriors &data, float scale,
                   MatrixView<float> sums, MatrixView<float> counts) {
  Fill(stream, 0, sums);
  Fill(stream, 0, counts);
  const MatrixView<const float> frames = data.frames;
  const MatrixView<const GaussianPosterior> selected(
      data.posteriors.Data(), frames.rows, data.num_gselect);
  const int32 dim = frames.cols;
  KALDI_FOR_EACH(
      stream, static_cast<int32>(pieces.size), dim + 1, (int32 p, int32 d) {
        const FrameRows rows = pieces[p].rows;
        float *const totals = d < dim ? &sums(p, d) : counts.RowData(p);
        const int32 step = d < dim ? dim : 1;
        for (int32 row = rows.first; row < rows.first + rows.count; ++row) {
          const float value = d < dim ? scale * frames(row, d) : scale;
          for (const GaussianPosterior entry : selected.Row(row)) {
            if (entry.posterior == 0) break;
            AddTo(totals + entry.gaussian * step, entry.posterior * value);
          }
        }
      });
}

// Replaces each piece's terms by the total of its utterance so far. One work
// item for each column of each utterance. An utterance that began before these
// pieces starts from `carried`, and the last leaves its totals in `to_carry`.
void AccumulateOverPieces(const Stream &stream, Span<const Piece> pieces,
                          const double *carried, double *to_carry,
                          MatrixView<float> terms) {
  const auto count = static_cast<int32>(pieces.size);
  KALDI_FOR_EACH(
      stream, count, terms.cols, (int32 p, int32 c) {
        if (p > 0 && !pieces[p].starts_utterance) return;
        double *const kept = pieces[p].totals;
        double total = kept                         ? kept[c]
                       : pieces[p].starts_utterance ? 0
                                                    : carried[c];
        do {
          total += terms(p, c);
          terms(p, c) = static_cast<float>(total);
        } while (++p < count && !pieces[p].starts_utterance);
        if (kept) kept[c] = total;
        if (p == count) to_carry[c] = total;
      });
}

// Replaces the upper triangle of A by the U with U' U = A + ridge * I.
KALDI_HD void Factorize(Warp warp, int32 dim, float ridge, float *triangle) {
  for (int32 i = 0; i < dim; ++i) {
    float *const row = triangle + UpperRowOffset(i, dim);
    for (int32 j = i + warp.lane; j < dim; j += Warp::kSize) {
      float value = row[j];
      const float *above = triangle;
      for (int32 k = 0; k < i; above += dim - ++k) value -= above[i] * above[j];
      row[j] = value;
    }
    warp.Sync();
    // A is positive semidefinite, so only rounding makes its pivot negative.
    const float root = sqrtf(fmaxf(row[i], 0) + ridge);
    warp.Sync();
    for (int32 j = i + warp.lane; j < dim; j += Warp::kSize)
      row[j] = j == i ? root : row[j] / root;
    warp.Sync();
  }
}

// Solves U' U x = target, overwriting `target`.
KALDI_HD void Substitute(Warp warp, int32 dim, const float *triangle,
                         float *target, float *x) {
  for (int32 i = 0; i < dim; ++i) {
    const float *row = triangle + UpperRowOffset(i, dim);
    const float value = target[i] / row[i];
    for (int32 j = i + 1 + warp.lane; j < dim; j += Warp::kSize)
      target[j] -= row[j] * value;
    warp.Sync();
  }
  for (int32 i = dim - 1; i >= 0; --i) {
    const float *row = triangle + UpperRowOffset(i, dim);
    float known = 0;
    for (int32 j = i + 1 + warp.lane; j < dim; j += Warp::kSize)
      known += row[j] * x[j];
    known = warp.Sum(known);
    if (warp.lane == 0) x[i] = (target[i] / row[i] - known) / row[i];
    warp.Sync();
  }
}

// One warp for each piece solves for the distance from the prior's mean.
void Solve(const Stream &stream, Span<const Piece> pieces, float prior_offset,
           float max_count, MatrixView<float> linear,
           MatrixView<float> quadratic, MatrixView<float> ivectors) {
  KALDI_FOR_EACH_WARP(
      stream, static_cast<int32>(pieces.size), (Warp warp) {
        const int32 request = pieces[warp.item].request, dim = linear.cols;
        if (request < 0) return;
        float *const target = linear.RowData(warp.item);
        float *const triangle = quadratic.RowData(warp.item);
        for (int32 j = warp.lane; j < dim; j += Warp::kSize)
          target[j] -= prior_offset * triangle[j];
        const double prior_weight =
            IvectorPriorWeight(triangle[quadratic.cols - 1], max_count);
        Factorize(warp, dim, static_cast<float>(prior_weight), triangle);
        Substitute(warp, dim, triangle, target, ivectors.RowData(request));
      });
}

}  // namespace

BatchedIvectors::BatchedIvectors(const OnlineIvectorExtractionInfo &info,
                                 Blas *blas, int32 tile_pieces)
    : info_(info), blas_(*blas), tile_pieces_(tile_pieces) {
  const Stream &stream = blas->GetStream();
  const IvectorExtractor &extractor = info.extractor;
  const int32 dim = extractor.IvectorDim();
  linear_ = DeviceMatrix(stream, extractor.NumGauss() * extractor.FeatDim(),
                         dim, kOwner);
  quadratic_ =
      DeviceMatrix(stream, extractor.NumGauss(), TriangleSize(dim) + 1, kOwner);
  DeriveTerms(stream,
              UploadStacked(stream, extractor, &IvectorExtractor::Projection),
              UploadStacked(stream, extractor, &IvectorExtractor::Precision),
              linear_, quadratic_);
}

void BatchedIvectors::Compute(const FrameBatch &batch,
                              const FramePosteriors &frames,
                              Span<const IvectorRequest> requests,
                              MatrixView<float> ivectors) const {
  SolvePieces(frames, CutIntoPieces(batch, requests), ivectors);
}

void BatchedIvectors::Continue(const FramePosteriors &frames,
                               Span<const Continuation> streams,
                               MatrixView<float> ivectors) const {
  std::vector<Piece> pieces;
  for (size_t i = 0; i < streams.size; ++i)
    AddPieces(streams[i].rows, i, true, streams[i].totals, &pieces);
  SolvePieces(frames, pieces, ivectors);
}

void BatchedIvectors::SolvePieces(const FramePosteriors &frames,
                                  const std::vector<Piece> &host_pieces,
                                  MatrixView<float> ivectors) const {
  const Stream &stream = blas_.GetStream();
  const DeviceBuffer<Piece> all_pieces(stream, host_pieces, kOwner);
  const auto num_pieces = static_cast<int32>(all_pieces.Size());
  const int32 height = TileHeight(stream, num_pieces, tile_pieces_);
  const int32 dim = linear_.NumCols(), width = NumTotals();
  const DeviceMatrix sums(stream, height, linear_.NumRows(), kOwner),
      counts(stream, height, quadratic_.NumRows(), kOwner),
      terms(stream, height, width, kOwner);
  const MatrixView<float> linear = terms.View().ColRange(0, dim),
                          quadratic = terms.View().ColRange(
                              AlignedStride(dim), quadratic_.NumCols());
  DeviceBuffer<double> carried(stream, width, kOwner),
      to_carry(stream, width, kOwner);
  for (int32 first = 0; first < num_pieces; first += height) {
    const Span<const Piece> pieces =
        all_pieces.View().Range(first, std::min(height, num_pieces - first));
    SumByGaussian(stream, pieces, frames, info_.posterior_scale, sums, counts);
    blas_.Gemm(1, sums, kNoTrans, linear_, kNoTrans, 0, linear);
    blas_.Gemm(1, counts, kNoTrans, quadratic_, kNoTrans, 0, quadratic);
    AccumulateOverPieces(stream, pieces, carried.Data(), to_carry.Data(),
                         terms);
    std::swap(carried, to_carry);
    Solve(stream, pieces, static_cast<float>(info_.extractor.PriorOffset()),
          info_.max_count, linear, quadratic, ivectors);
  }
}

}  // namespace cortado
}  // namespace kaldi
