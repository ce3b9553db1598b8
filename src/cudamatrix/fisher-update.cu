// One step of the power method on the Fisher matrix. With eta the forgetting
// factor, Y = R T is the old basis times the new matrix
// T = eta X'X / N + (1 - eta) F. If Y Y' = U' diag(c) U, the next R is
// diag(c)^-1/2 U Y and its eigenvalues are sqrt(c). Y Y' is computed from Y
// itself, in double, so each update also restores orthogonality.
#include "cudamatrix/jacobi.h"
#include "cudamatrix/natural-gradient.h"
#include "device/cu-device.h"
#include "device/kernel.h"
#include "matrix/linear-algebra.h"

namespace kaldi {
inline namespace cortado {

namespace {

// Overwrites one element of J with that of Y.
KALDI_HD inline void BlendCorrelation(const FisherEstimate &f, int32 r,
                                      int32 c) {
  const FisherEstimate::Scalars &s = *f.scalars;
  const auto of_new =
      static_cast<float>(s.forgetting) / static_cast<float>(s.num_samples);
  const auto of_old = static_cast<float>((1 - s.forgetting) * (f.d[r] + s.rho));
  f.correlation(r, c) =
      (of_new * f.correlation(r, c) + of_old * f.basis(r, c)) /
      sqrtf(static_cast<float>(f.e[r]));
}

KALDI_HD inline void SetBasis(const FisherEstimate &f, int32 r, int32 c,
                              double value) {
  f.basis(r, c) = static_cast<float>(value);
  f.rounded_basis(r, c) = Bfloat::From(static_cast<float>(value));
}

// Turns the eigenvalues c, in place, into the factor for each eigenvector, and
// sets d, e and rho.
KALDI_HD inline void UpdateEigenvalues(const FisherEstimate &f,
                                       double *values) {
  constexpr double kLeastRelativeEigenvalue = 5e-4;
  constexpr double kRoundingNoise = 1e-14;  // in c, since Y is float
  const int32 rank = f.basis.rows, dim = f.basis.cols;
  FisherEstimate::Scalars &s = *f.scalars;
  double largest = 0, old_trace = dim * s.rho;
  for (int32 i = 0; i < rank; ++i) {
    largest = fmax(largest, values[i]);
    old_trace += f.d[i];
  }
  const double decayed_rho = (1 - s.forgetting) * s.rho;
  const double least =
      fmax(decayed_rho * decayed_rho, kRoundingNoise * largest);
  double remainder = s.forgetting * s.sum_squares / s.num_samples +
                     (1 - s.forgetting) * old_trace;
  for (int32 i = 0; i < rank; ++i) {
    values[i] = sqrt(fmax(values[i], least));
    remainder -= values[i];
  }
  const double rho = remainder / (dim - rank),
               floor =
                   fmax(kFisherFloor, kLeastRelativeEigenvalue * sqrt(largest));
  double sum_d = 0;
  for (int32 i = 0; i < rank; ++i) sum_d += fmax(values[i] - rho, floor);
  s.rho = fmax(rho, floor);
  const double beta = s.rho * (1 + f.alpha) + f.alpha * sum_d / dim;
  for (int32 i = 0; i < rank; ++i) {
    const double d = fmax(values[i] - rho, floor), e = d / (d + beta);
    f.d[i] = d;
    f.e[i] = e;
    values[i] = sqrt(e) / values[i];
  }
}

void UpdateOnCpu(const FisherEstimate &f) {
  for (int32 r = 0; r < f.basis.rows; ++r)
    for (int32 c = 0; c < f.basis.cols; ++c) BlendCorrelation(f, r, c);
  const Matrix<double> y(f.correlation);
  Matrix<double> square(y.NumRows(), y.NumRows()),
      basis(y.NumRows(), y.NumCols());
  Gemm(1.0, y, kNoTrans, y, kTrans, 0.0, square);
  // The gradient is then not finite either, which the trainer reports.
  if (!AllFinite(Span<const double>(square.Elements()))) return;
  Eigensystem eigen = SymmetricEigensystem(square);
  UpdateEigenvalues(f, eigen.values.Data());
  Gemm(1.0, eigen.vectors, kNoTrans, y, kNoTrans, 0.0, basis);
  for (int32 r = 0; r < f.basis.rows; ++r)
    for (int32 c = 0; c < f.basis.cols; ++c)
      SetBasis(f, r, c, eigen.values(r) * basis(r, c));
}

#ifdef __CUDACC__

constexpr int32 kTile = 16;

// Block (x, y) computes a tile of the lower triangle of Y Y' for estimate z,
// one element per thread.
__global__ void SquareKernel(const FisherEstimate *estimates) {
  constexpr int32 kDepth = 64;
  __shared__ double tiles[2][kTile][kDepth + 1];
  const FisherEstimate f = estimates[blockIdx.z];
  const MatrixView<float> y = f.correlation;
  if (blockIdx.x > blockIdx.y || blockIdx.y * kTile >= y.rows) return;
  const int32 r = blockIdx.y * kTile + threadIdx.y,
              loaded_c = blockIdx.x * kTile + threadIdx.y;
  double sum = 0;
  for (int32 first = 0; first < y.cols; first += kDepth) {
    for (int32 k = threadIdx.x; k < kDepth; k += kTile) {
      const bool inside = first + k < y.cols;
      tiles[0][threadIdx.y][k] = inside && r < y.rows ? y(r, first + k) : 0.0f;
      tiles[1][threadIdx.y][k] =
          inside && loaded_c < y.rows ? y(loaded_c, first + k) : 0.0f;
    }
    __syncthreads();
    for (int32 k = 0; k < kDepth; ++k)
      sum += tiles[0][threadIdx.y][k] * tiles[1][threadIdx.x][k];
    __syncthreads();
  }
  const int32 c = blockIdx.x * kTile + threadIdx.x;
  if (r < y.rows && c < y.rows) f.square(r, c) = sum;
}

// One block per estimate, working in shared memory if its rank allows.
template <bool kInShared>
__global__ void __launch_bounds__(1024)
    DecomposeKernel(const FisherEstimate *estimates) {
  extern __shared__ double shared[];
  const FisherEstimate f = estimates[blockIdx.x];
  const int32 rank = f.basis.rows;
  double *factors = shared;
  const JacobiSolver solver(rank, kInShared ? shared + rank : f.workspace);
  const BlockThreads threads = {static_cast<int32>(threadIdx.x),
                                static_cast<int32>(blockDim.x)};
  solver.Solve(threads, f.square);
  for (int32 i = threads.rank; i < rank; i += threads.size)
    factors[i] = solver.Value(i);
  __syncthreads();
  if (threads.rank == 0) UpdateEigenvalues(f, factors);
  __syncthreads();
  for (int32 i = threads.rank; i < rank * rank; i += threads.size)
    f.square(i / rank, i % rank) =
        factors[i / rank] * solver.Vectors()(i / rank, i % rank);
}

// Thread x takes a column of estimate z, and block y takes a few rows.
constexpr int32 kRowsPerThread = 4;
template <bool kBlend>
__global__ void BasisKernel(const FisherEstimate *estimates) {
  const FisherEstimate f = estimates[blockIdx.z];
  const int32 rank = f.basis.rows, first = blockIdx.y * kRowsPerThread,
              c = blockIdx.x * blockDim.x + threadIdx.x;
  if (first >= rank || c >= f.basis.cols) return;
  double sums[kRowsPerThread] = {};
  for (int32 k = 0; !kBlend && k < rank; ++k) {
    const double y = f.correlation(k, c);
    for (int32 i = 0; i < kRowsPerThread; ++i)
      sums[i] += f.square(min(first + i, rank - 1), k) * y;
  }
  for (int32 i = 0; i < kRowsPerThread; ++i) {
    if (first + i >= rank) continue;
    if (kBlend)
      BlendCorrelation(f, first + i, c);
    else
      SetBasis(f, first + i, c, sums[i]);
  }
}

void UpdateOnGpu(const Stream &stream, Span<const FisherEstimate> estimates,
                 int32 max_rank, int32 max_dim) {
  const cudaStream_t native = stream.Native();
  const dim3 basis_grid(DivideRoundingUp(max_dim, 256),
                        DivideRoundingUp(max_rank, kRowsPerThread),
                        estimates.size);
  BasisKernel<true><<<basis_grid, 256, 0, native>>>(estimates.data);
  const int32 tiles = DivideRoundingUp(max_rank, kTile);
  SquareKernel<<<dim3(tiles, tiles, estimates.size), dim3(kTile, kTile), 0,
                 native>>>(estimates.data);
  const int32 pairs = DivideRoundingUp(max_rank, 2);
  const int32 threads = std::min(
      RoundUpToMultiple(pairs * std::max(pairs / 2 + 1, 16) + 32, 32), 1024);
  const size_t factor_bytes = max_rank * sizeof(double),
               all_bytes =
                   factor_bytes +
                   JacobiSolver::WorkspaceSize(max_rank) * sizeof(double);
  const int32 limit = CuDevice::Instantiate().MaxSharedBytesPerBlock();
  if (all_bytes <= static_cast<size_t>(limit)) {
    KALDI_CUDA_CHECK(cudaFuncSetAttribute(
        DecomposeKernel<true>, cudaFuncAttributeMaxDynamicSharedMemorySize,
        limit));
    DecomposeKernel<true>
        <<<estimates.size, threads, all_bytes, native>>>(estimates.data);
  } else {
    DecomposeKernel<false>
        <<<estimates.size, threads, factor_bytes, native>>>(estimates.data);
  }
  BasisKernel<false><<<basis_grid, 256, 0, native>>>(estimates.data);
  KALDI_CUDA_CHECK(cudaGetLastError());
}

#endif

}  // namespace

FisherUpdate::FisherUpdate(const Stream &stream,
                           std::vector<FisherEstimate> estimates)
    : estimates_(std::move(estimates)),
      on_device_(stream, Span<const FisherEstimate>(estimates_),
                 "natural gradient") {}

void FisherUpdate::Run([[maybe_unused]] const Stream &stream) const {
  if (estimates_.empty()) return;
#ifdef __CUDACC__
  if (stream.OnGpu()) {
    int32 max_rank = 0, max_dim = 0;
    for (const FisherEstimate &f : estimates_) {
      max_rank = std::max(max_rank, f.basis.rows);
      max_dim = std::max(max_dim, f.basis.cols);
    }
    return UpdateOnGpu(stream, on_device_.View(), max_rank, max_dim);
  }
#endif
  constexpr int64 kTypicalCost = 1 << 20;
  CpuThreads::Share(static_cast<int32>(estimates_.size()), kTypicalCost,
                    [&](int32 first, int32 end) {
                      for (int32 i = first; i < end; ++i)
                        UpdateOnCpu(estimates_[i]);
                    });
}

}  // namespace cortado
}  // namespace kaldi
