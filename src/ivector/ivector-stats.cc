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

// The time goes into reading the Gaussians' derived matrices, which no cache
// holds together. So frames are first summed by Gaussian and stretch, and then
// each Gaussian serves all its stretches.
void IvectorStats::AddStretches(
    const IvectorExtractor &extractor, MatrixView<const float> frames,
    Span<const std::vector<GaussianPosterior>> posteriors,
    Span<const int32> ends, IvectorStats *stats) {
  const int32 dim = extractor.FeatDim();
  KALDI_ASSERT(frames.cols == dim && stats->Dim() == extractor.IvectorDim());
  constexpr int32 kNone = -1;
  struct Slot {
    size_t stretch;
    int32 earlier;  // of the same Gaussian
    double count;
  };
  std::vector<Slot> slots;
  std::vector<double> sums;  // `dim` for each slot
  std::vector<int32> latest(extractor.NumGauss(), kNone), gaussians;
  int32 t = 0;
  for (size_t stretch = 0; stretch < ends.size; ++stretch) {
    for (; t < ends[stretch]; ++t) {
      const float *frame = frames.RowData(t);
      for (const auto [gaussian, posterior] : posteriors[t]) {
        int32 &slot = latest[gaussian];
        if (slot == kNone) gaussians.push_back(gaussian);
        if (slot == kNone || slots[slot].stretch != stretch) {
          slots.push_back({stretch, slot, 0});
          slot = static_cast<int32>(slots.size()) - 1;
          sums.resize(sums.size() + dim);
        }
        double *sum = &sums[size_t{1} * slot * dim];
        for (int32 d = 0; d < dim; ++d) sum[d] += double{posterior} * frame[d];
        slots[slot].count += posterior;
      }
    }
  }
  const IvectorExtractor::Derived &derived = extractor.GetDerived();
  for (const int32 g : gaussians) {
    for (int32 slot = latest[g]; slot != kNone; slot = slots[slot].earlier) {
      IvectorStats &to = stats[slots[slot].stretch];
      Gemv(1.0, derived.linear.View().RowRange(g * dim, dim), kTrans,
           Span<const double>(&sums[size_t{1} * slot * dim], dim), 1.0,
           to.linear_.View());
      Axpy(slots[slot].count, derived.quadratic.Row(g), to.quadratic_.View());
      to.count_ += slots[slot].count;
    }
  }
}

void IvectorStats::Add(const IvectorExtractor &extractor,
                       MatrixView<const float> frames,
                       Span<const std::vector<GaussianPosterior>> posteriors) {
  AddStretches(extractor, frames, posteriors, {&frames.rows, 1}, this);
}

void IvectorStats::Add(const IvectorStats &other) {
  count_ += other.count_;
  linear_.AddVec(1.0, other.linear_);
  quadratic_.AddVec(1.0, other.quadratic_);
}

std::vector<IvectorStats> IvectorStats::OfStretches(
    const IvectorExtractor &extractor, MatrixView<const float> frames,
    Span<const std::vector<GaussianPosterior>> posteriors,
    Span<const int32> ends) {
  std::vector<IvectorStats> stats(ends.size,
                                  IvectorStats(extractor.IvectorDim()));
  AddStretches(extractor, frames, posteriors, ends, stats.data());
  return stats;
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
