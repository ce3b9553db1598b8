#include "ivector/ivector-stats.h"

#include "base/kaldi-error.h"
#include "matrix/linear-algebra.h"

namespace kaldi {
inline namespace cortado {

// matrix * ivector = target
struct IvectorStats::Equations {
  Matrix<double> matrix;
  Vector<double> target;

  Vector<double> Residual(const Vector<double> &ivector) const {
    Vector<double> residual = target;
    Gemv(-1.0, matrix.View(), kNoTrans, ivector.View(), 1.0, residual.View());
    return residual;
  }
  double Objective(const Vector<double> &ivector) const {
    return (Dot(ivector.View(), target.View()) +
            Dot(ivector.View(), Residual(ivector).View())) /
           2;
  }
};

// Frames are first summed by Gaussian, so that each Gaussian's large derived
// matrices are read once.
void IvectorStats::Add(const IvectorExtractor &extractor,
                       MatrixView<const float> frames,
                       Span<const std::vector<GaussianPosterior>> posteriors) {
  const int32 dim = extractor.FeatDim();
  KALDI_ASSERT(frames.cols == dim && Dim() == extractor.IvectorDim());
  std::vector<int32> slots(extractor.NumGauss(), -1), gaussians;
  std::vector<double>
      sums;  // for each slot, the frames' sum and then the count
  for (int32 t = 0; t < frames.rows; ++t) {
    for (const auto [gaussian, posterior] : posteriors[t]) {
      if (slots[gaussian] < 0) {
        slots[gaussian] = static_cast<int32>(sums.size());
        sums.resize(sums.size() + dim + 1);
        gaussians.push_back(gaussian);
      }
      double *sum = &sums[slots[gaussian]];
      for (int32 d = 0; d < dim; ++d)
        sum[d] += double{posterior} * frames(t, d);
      sum[dim] += posterior;
    }
  }
  const IvectorExtractor::Derived &derived = extractor.GetDerived();
  for (const int32 g : gaussians) {
    const double *sum = &sums[slots[g]];
    Gemv(1.0, derived.linear.View().RowRange(g * dim, dim), kTrans,
         Span<const double>(sum, dim), 1.0, linear_.View());
    Axpy(sum[dim], derived.quadratic.Row(g), quadratic_.View());
    count_ += sum[dim];
  }
}

void IvectorStats::Scale(double scale) {
  count_ *= scale;
  linear_.Scale(scale);
  quadratic_.Scale(scale);
}

IvectorStats::Equations IvectorStats::WithPrior(double prior_offset,
                                                double max_count) const {
  const double prior_weight = IvectorPriorWeight(count_, max_count);
  Equations equations{UnpackSymmetric(quadratic_, Dim()), linear_};
  equations.target(0) += prior_weight * prior_offset;
  for (int32 i = 0; i < Dim(); ++i) equations.matrix(i, i) += prior_weight;
  return equations;
}

void IvectorStats::Refine(double prior_offset, double max_count,
                          int32 num_steps, Vector<double> *ivector) const {
  if (count_ <= 0) {
    ivector->Resize(Dim());
    (*ivector)(0) = prior_offset;
    return;
  }
  const Equations equations = WithPrior(prior_offset, max_count);
  const double target_norm =
      Dot(equations.target.View(), equations.target.View());
  Vector<double> residual = equations.Residual(*ivector), direction = residual,
                 product(Dim());
  const double initial_norm = Dot(residual.View(), residual.View());
  double norm = initial_norm;
  for (int32 step = 0; step < num_steps && norm > 1e-30 * target_norm; ++step) {
    Gemv(1.0, equations.matrix.View(), kNoTrans, direction.View(), 0.0,
         product.View());
    const double length = norm / Dot(direction.View(), product.View());
    ivector->AddVec(length, direction);
    residual.AddVec(-length, product);
    const double previous_norm = norm;
    norm = Dot(residual.View(), residual.View());
    direction.Scale(norm / previous_norm);
    direction.AddVec(1, residual);
  }
  if (norm <= initial_norm + 1e-10 * target_norm) return;

  // The equations are too ill-conditioned for so few steps.
  Matrix<double> inverse = equations.matrix;
  if (!AllFinite(equations.matrix.Elements()) || !Invert(&inverse))
    KALDI_ERR << "The i-vector statistics are singular; check the features and "
                 "frame weights.";
  Gemv(1.0, inverse.View(), kNoTrans, equations.target.View(), 0.0,
       ivector->View());
}

double IvectorStats::ObjectiveGain(double prior_offset, double max_count,
                                   const Vector<double> &ivector) const {
  if (count_ == 0) return 0;
  const Equations equations = WithPrior(prior_offset, max_count);
  Vector<double> prior_mean(Dim());
  prior_mean(0) = prior_offset;
  return (equations.Objective(ivector) - equations.Objective(prior_mean)) /
         count_;
}

}  // namespace cortado
}  // namespace kaldi
