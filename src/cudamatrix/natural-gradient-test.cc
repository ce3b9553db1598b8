#include "cudamatrix/natural-gradient.h"

#include <gtest/gtest.h>

#include <cmath>

#include "cudamatrix/blas.h"
#include "cudamatrix/jacobi.h"
#include "matrix/linear-algebra.h"
#include "testing/front-end-samples.h"
#include "testing/on-each-device.h"

namespace kaldi {
inline namespace cortado {

namespace {

constexpr int32 kDim = 130, kSamples = 600;

struct Preconditioned {
  Matrix<float> before, after;
};

// Learns from samples whose first two columns vary far more than the rest.
Preconditioned Learn(const Stream &stream, int32 rank) {
  Rng rng(4);
  Blas blas(stream, MatmulPrecision::kFloat32);
  const Preconditioner preconditioner(stream, kDim, {rank});
  const FisherEstimate &estimate = preconditioner.Estimate();
  Preconditioned result;
  for (int minibatch = 0; minibatch < 12; ++minibatch) {
    result.before = RandomFrames(kSamples, kDim, 0, &rng);
    for (int32 r = 0; r < kSamples; ++r) {
      result.before(r, 0) *= 30;
      result.before(r, 1) *= 20;
    }
    const DeviceMatrix samples(stream, result.before, "test"),
        projections(stream, kSamples, rank, "test"),
        scaled(stream, kSamples, kDim, "test");
    blas.Gemm(1, samples, kNoTrans, estimate.basis, kTrans, 0, projections);
    blas.Gemm(1, projections, kTrans, samples, kNoTrans, 0,
              estimate.correlation);
    preconditioner.Measure(stream, samples.View(), nullptr, 1,
                           projections.View());
    blas.Gemm(-1, projections, kNoTrans, estimate.basis, kNoTrans, 1, samples);
    AddScaled(stream, 1, samples, scaled, preconditioner.Rescaling());
    result.after = ToHost(stream, scaled);
    preconditioner.Update(stream);
  }
  return result;
}

float Norm(Span<const float> values) { return std::sqrt(Dot(values, values)); }

TEST(JacobiTest, FindsTheEigenvectorsOfGradedMatrices) {
  Rng rng(1);
  for (const int32 dim : {1, 2, 3, 6, 9, 20, 80}) {
    Matrix<double> factor(RandomFrames(dim, 2 * dim, 0, &rng).View()),
        square(dim, dim);
    for (int32 r = 0; r < dim; ++r)
      for (double &value : factor.Row(r))
        value *= std::pow(1e-3, 1.0 * r / dim);
    Gemm(1.0, factor, kNoTrans, factor, kTrans, 0.0, square);
    std::vector<double> workspace(JacobiSolver::WorkspaceSize(dim));
    const JacobiSolver solver(dim, workspace.data());
    solver.Solve({}, square);
    Matrix<double> turned(dim, 2 * dim), diagonal(dim, dim);
    Gemm(1.0, solver.Vectors(), kNoTrans, factor, kNoTrans, 0.0, turned);
    Gemm(1.0, turned, kNoTrans, turned, kTrans, 0.0, diagonal);
    for (int32 r = 0; r < dim; ++r)
      for (int32 c = 0; c < dim; ++c)
        ASSERT_NEAR(
            diagonal(r, c) / std::sqrt(solver.Value(r) * solver.Value(c)),
            r == c, 2e-6)
            << dim;
  }
}

using NaturalGradientTest = OnEachDevice;

TEST_P(NaturalGradientTest, DampsTheLargestDirectionsAndKeepsTheNorm) {
  for (const int32 rank : {3, 20, 80}) {
    const auto [before, after] = Learn(stream(), rank);
    EXPECT_NEAR(Norm(after.Elements()) / Norm(before.Elements()), 1, 1e-3);
    const Matrix<float> columns = after.Transposed();
    EXPECT_LT(Norm(columns.Row(0)) / Norm(columns.Row(50)), 3)
        << "30 before, at rank " << rank;
    EXPECT_LT(LargestGap(after, Learn(Stream(), rank).after), 0.02)
        << "against the CPU, at rank " << rank;
  }
}

KALDI_TEST_ON_EACH_DEVICE(NaturalGradientTest);

}  // namespace

}  // namespace cortado
}  // namespace kaldi
