// Kaldi's online natural gradient, computed without waiting for the device.
//
// The Fisher matrix of some samples X (one per row) is modelled as
// R' diag(d) R + rho I, where R has a few orthonormal rows. Multiplying by its
// smoothed inverse is, up to a factor, multiplying by I - W'W, where the basis
// W = sqrt(diag(e)) R and e = d / (d + beta). The caller computes H = X W' and,
// when the estimate is to be updated, J = H'X; it applies I - W'W to the
// gradient rather than to the much larger X.

#pragma once

#include <vector>

#include "cudamatrix/any-matrix.h"
#include "cudamatrix/device-matrix.h"

namespace kaldi {
inline namespace cortado {

struct PreconditionerOptions {
  int32 rank = 40;
  float alpha = 4;
  float num_samples_history = 2000;
  float num_minibatches_history = 0;  // if positive, replaces the above
};

// One estimate, as its kernels see it.
struct FisherEstimate {
  struct Scalars {
    double rho;
    double sum_squares;  // of the last samples
    double num_samples;
    double forgetting;  // the weight of those samples in an update
    float rescaling;    // restores their norm after preconditioning
  };
  MatrixView<float> basis;        // W
  MatrixView<float> correlation;  // J; an update turns it into Y
  MatrixView<double> square;      // Y Y', then what turns Y into the next W
  double *d, *e;
  double *workspace;
  Scalars *scalars;
  float alpha;
  MatrixView<Bfloat> rounded_basis;  // for samples of bfloats

  // Rows of zeros follow the basis and the correlation, up to an aligned
  // number, which products are faster with.
  AnyMatrix PaddedBasisIn(Element element) const {
    AnyMatrix padded =
        element == Element::kFloat ? AnyMatrix(basis) : rounded_basis;
    padded.rows = AlignedStride(padded.rows);
    return padded;
  }
};

// Updates several estimates in a few launches. Each needs a Measure() and its
// correlation since its last update.
class FisherUpdate {
 public:
  FisherUpdate(const Stream &stream, std::vector<FisherEstimate> estimates);
  void Run(const Stream &stream) const;

 private:
  std::vector<FisherEstimate> estimates_;
  DeviceBuffer<FisherEstimate> on_device_;
};

class Preconditioner {
 public:
  // `dim` is at least 2. The rank is cut to dim - 1.
  Preconditioner(const Stream &stream, int32 dim,
                 const PreconditionerOptions &options);

  int32 Rank() const { return options_.rank; }
  const FisherEstimate &Estimate() const { return estimate_; }
  // A device scalar that Measure() sets.
  const float *Rescaling() const { return &estimate_.scalars->rescaling; }

  // Takes the norms of X and of `projections`, which is H. The squared norm of
  // X is that of `samples`, with the rows of each step (see gather.h) counted
  // `step_counts[step]` times if that table is given.
  void Measure(const Stream &stream, AnyMatrix samples,
               const int32 *step_counts, int32 step_rows,
               AnyMatrix projections) const;

  void Update(const Stream &stream) const { update_.Run(stream); }

 private:
  FisherEstimate Initialize(const Stream &stream);

  PreconditionerOptions options_;
  DeviceMatrix basis_, correlation_;
  DeviceBuffer<Bfloat> rounded_basis_;
  DeviceBuffer<double> doubles_;
  DeviceBuffer<FisherEstimate::Scalars> scalars_;
  DeviceBuffer<float> partial_sums_;
  FisherEstimate estimate_;
  FisherUpdate update_;
};

// No eigenvalue of the model falls below this.
constexpr double kFisherFloor = 1e-10;

}  // namespace cortado
}  // namespace kaldi
