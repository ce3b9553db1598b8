#include "cudamatrix/natural-gradient.h"

#include "cudamatrix/jacobi.h"
#include "cudamatrix/kernel-pack.h"
#include "cudamatrix/kernel-warp.h"

namespace kaldi {
inline namespace cortado {

namespace {

constexpr const char *kOwner = "natural gradient";
constexpr int32 kMaxPartialSums = 2048;

// This member's share of a row's squared norm.
template <typename T>
KALDI_HD float SumSquares(const Warp &warp, const T *row, int32 cols,
                          bool aligned) {
  constexpr int kWidth = kWidestPack<T>, kStep = Warp::kSize * kWidth;
  // Several loads are asked for before any is used.
  constexpr int kLoads = Warp::kSize > 1 ? 3 : 1;
  using Values = Pack<kWidth>;
  auto sums = Values::Filled(0);
  const int32 wide_cols = aligned ? cols / kWidth * kWidth : 0;
  for (int32 c = warp.lane * kWidth; c < wide_cols; c += kLoads * kStep) {
    Values loaded[kLoads];
    for (int k = 0; k < kLoads; ++k)
      loaded[k] =
          Values::Load(row + std::min(c + k * kStep, wide_cols - kWidth));
    for (int k = 0; k < kLoads; ++k)
      for (int i = 0; i < kWidth; ++i)
        sums[i] += c + k * kStep < wide_cols ? loaded[k][i] * loaded[k][i] : 0;
  }
  float sum = 0;
  for (int32 c = wide_cols + warp.lane; c < cols; c += Warp::kSize) {
    const float value = Pack<1>::Load(row + c)[0];
    sum += value * value;
  }
  for (int i = 0; i < kWidth; ++i) sum += sums[i];
  return sum;
}

// What each warp adds up, over its share of the rows.
struct PartialNorms {
  int32 warps;
  float *totals, *removals;
};

// Since W W' = diag(e), |X (I - W'W)|^2 = |X|^2 - sum_k (2 - e_k) |H_k|^2.
template <typename T>
void SumNorms(const Stream &stream, MatrixView<T> samples,
              const int32 *step_counts, int32 step_rows, AnyMatrix projections,
              const double *e, PartialNorms norms) {
  const bool aligned = AnyMatrix(samples).IsAlignedTo(kWidestPack<T>);
  KALDI_FOR_EACH_WARP(
      stream, norms.warps, (Warp warp) {
        float total = 0, removal = 0;
        for (int32 r = warp.item; r < samples.rows; r += norms.warps)
          total +=
              static_cast<float>(step_counts ? step_counts[r / step_rows] : 1) *
              SumSquares(warp, samples.RowData(r), samples.cols, aligned);
        for (int32 k = warp.lane; k < projections.cols; k += Warp::kSize) {
          float squares = 0;
          for (int32 r = warp.item; r < projections.rows; r += norms.warps) {
            const float h = Pack<1>::Load(&projections.As<T>()(r, k))[0];
            squares += h * h;
          }
          removal += (2.0f - static_cast<float>(e[k])) * squares;
        }
        total = warp.Sum(total);
        removal = warp.Sum(removal);
        if (warp.lane != 0) return;
        norms.totals[warp.item] = total;
        norms.removals[warp.item] = removal;
      });
}

PreconditionerOptions WithRankBelow(int32 dim, PreconditionerOptions options) {
  options.rank = std::min(options.rank, dim - 1);
  return options;
}

// Orthogonal rows of length `norm` that between them cover every column. The
// first element of each is a little larger, to break symmetry.
void SetFirstBasis(const Stream &stream, float norm, MatrixView<float> basis) {
  KALDI_FOR_EACH(
      stream, 1, basis.cols, (int32, int32 c) {
        constexpr float kFirst = 1.1f;
        const int32 r = c % basis.rows,
                    count = DivideRoundingUp(basis.cols - r, basis.rows);
        basis(r, c) = (c == r ? kFirst : 1.0f) * norm /
                      sqrtf(kFirst * kFirst + static_cast<float>(count - 1));
      });
}

}  // namespace

Preconditioner::Preconditioner(const Stream &stream, int32 dim,
                               const PreconditionerOptions &options)
    : options_(WithRankBelow(dim, options)),
      basis_(stream, AlignedStride(Rank()), dim, kOwner),
      correlation_(stream, basis_.NumRows(), dim, kOwner),
      rounded_basis_(stream, size_t{1} * basis_.NumRows() * AlignedStride(dim),
                     kOwner),
      doubles_(stream,
               Rank() * (Rank() + 2) + JacobiSolver::WorkspaceSize(Rank()),
               kOwner),
      scalars_(stream, 1, kOwner),
      partial_sums_(stream, size_t{2} * kMaxPartialSums, kOwner),
      estimate_(Initialize(stream)),
      update_(stream, {estimate_}) {}

FisherEstimate Preconditioner::Initialize(const Stream &stream) {
  const int32 rank = Rank(), dim = basis_.NumCols();
  KALDI_ASSERT(rank > 0);
  const MatrixView<double> rows(doubles_.Data(), rank + 2, rank);
  const FisherEstimate estimate = {
      basis_.View().RowRange(0, rank),
      correlation_.View().RowRange(0, rank),
      rows.RowRange(2, rank),
      rows.RowData(0),
      rows.RowData(1),
      rows.RowData(rank + 2),
      scalars_.Data(),
      options_.alpha,
      {rounded_basis_.Data(), rank, dim, AlignedStride(dim)}};
  const double e =
      1.0 / (2.0 + static_cast<double>(dim + rank) * options_.alpha / dim);
  std::vector<double> d_and_e(rank, kFisherFloor);
  d_and_e.insert(d_and_e.end(), rank, e);
  stream.Upload(estimate.d, d_and_e.data(), d_and_e.size() * sizeof(double));
  const FisherEstimate::Scalars scalars = {kFisherFloor, 0, 0, 0, 1};
  stream.Upload(estimate.scalars, &scalars, sizeof(scalars));
  SetFirstBasis(stream, static_cast<float>(std::sqrt(e)), estimate.basis);
  rounded_basis_.SetZero();
  Convert(stream, estimate.basis, estimate.rounded_basis);
  return estimate;
}

void Preconditioner::Measure(const Stream &stream, AnyMatrix samples,
                             const int32 *step_counts, int32 step_rows,
                             AnyMatrix projections) const {
  KALDI_ASSERT(samples.element == projections.element);
  const PartialNorms norms = {std::min(samples.rows, kMaxPartialSums),
                              partial_sums_.Data(),
                              partial_sums_.Data() + kMaxPartialSums};
  const double *e = estimate_.e;
  samples.Visit([&](auto view) {
    SumNorms(stream, view, step_counts, step_rows, projections, e, norms);
  });
  const double num_samples = projections.rows;
  const double forgetting =
      options_.num_minibatches_history > 0
          ? 1.0 / options_.num_minibatches_history
          : std::min(0.9, 1.0 - std::exp(-num_samples /
                                         options_.num_samples_history));
  FisherEstimate::Scalars *scalars = estimate_.scalars;
  const int32 rank = Rank();
  KALDI_FOR_EACH_WARP(
      stream, 1, (Warp warp) {
        double total = 0, removal = 0;
        for (int32 i = warp.lane * 4; i < norms.warps; i += Warp::kSize * 4) {
          const auto totals = Pack<4>::Load(norms.totals + i),
                     removals = Pack<4>::Load(norms.removals + i);
          for (int k = 0; k < 4; ++k) {
            total += i + k < norms.warps ? totals[k] : 0;
            removal += i + k < norms.warps ? removals[k] : 0;
          }
        }
        total = warp.Sum(total);
        const double remaining = total - warp.Sum(removal);
        // No direction shrinks by more than 1 - e, whatever rounding suggests.
        float largest_e = 0;
        for (int32 k = warp.lane; k < rank; k += Warp::kSize)
          largest_e = fmaxf(largest_e, static_cast<float>(e[k]));
        const double least_share = fmax(1.0 - warp.Max(largest_e), 1e-4);
        if (warp.lane != 0) return;
        scalars->sum_squares = total;
        scalars->num_samples = num_samples;
        scalars->forgetting = forgetting;
        scalars->rescaling =
            total > 0 ? static_cast<float>(sqrt(
                            total /
                            fmax(remaining, least_share * least_share * total)))
                      : 1.0f;
      });
}

}  // namespace cortado
}  // namespace kaldi
