#include "nnet3plan/gradient-preconditioner.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

constexpr int64 kUsesThatAllLearn = 10;
constexpr int32 kInitialPasses = 3;

std::unique_ptr<Preconditioner> NewSide(
    const Stream &stream, int32 dim, int32 rank, float alpha,
    const NaturalGradientSettings &settings) {
  if (dim < 2 || rank == 0) return nullptr;
  return std::make_unique<Preconditioner>(
      stream, dim,
      PreconditionerOptions{rank, alpha, settings.num_samples_history,
                            settings.num_minibatches_history});
}

void MeasureSamples(Blas *blas, const Preconditioner &side,
                    const Samples &samples, bool correlates, float *scratch) {
  const Element element = samples.values.element;
  const AnyMatrix basis = side.Estimate().PaddedBasisIn(element),
                  projections(scratch, samples.Count(), basis.rows, basis.rows,
                              element);
  samples.Project(blas, basis, projections);
  side.Measure(blas->GetStream(), samples.values, samples.splice.step_counts,
               samples.splice.step_rows, projections.FirstCols(side.Rank()));
  if (correlates)
    samples.Correlate(blas, 1, projections, 0,
                      side.Estimate().correlation.RowRange(0, basis.rows));
}

void Observe(Blas *blas, const Preconditioner &side,
             GradientPreconditioner::Phase phase, const Samples &samples,
             float *scratch) {
  // So few samples are spanned after one pass.
  const int32 passes = samples.Count() <= side.Rank() ? 1 : kInitialPasses;
  for (int32 pass = 0; phase.initializes && pass < passes; ++pass) {
    MeasureSamples(blas, side, samples, true, scratch);
    side.Update(blas->GetStream());
  }
  MeasureSamples(blas, side, samples, phase.learns, scratch);
}

}  // namespace

GradientPreconditioner::GradientPreconditioner(
    const Stream &stream, int32 output_dim, int32 input_dim,
    const NaturalGradientSettings &settings)
    : output_dim_(output_dim),
      input_dim_(input_dim),
      update_period_(settings.update_period),
      input_(NewSide(stream, input_dim, settings.rank_in, settings.alpha_in,
                     settings)),
      output_(NewSide(stream, output_dim, settings.rank_out, settings.alpha_out,
                      settings)) {}

GradientPreconditioner::Phase GradientPreconditioner::NextPhase(bool frozen) {
  const int64 use = uses_++;
  return {use == 0,
          !frozen && (use <= kUsesThatAllLearn ||
                      (use - kUsesThatAllLearn) % update_period_ == 0)};
}

int64 GradientPreconditioner::ScratchFloats(int32 input_samples,
                                            int32 output_samples) const {
  return std::max(int64{InputRank()} * std::max(input_samples, output_dim_),
                  int64{AlignedStride(output_ ? output_->Rank() : 0)} *
                      std::max(output_samples, AlignedStride(input_dim_)));
}

// Removing the basis's directions cancels most of the gradient there, so those
// small products keep more precision than the gradient's factors have.
void GradientPreconditioner::AddPreconditioned(Blas *blas, Phase phase,
                                               const Samples &inputs,
                                               const Samples &output_derivs,
                                               MatrixView<float> gradient,
                                               float *scratch, float scale,
                                               MatrixView<float> change) const {
  const MatmulPrecision fine = blas->Precision() == MatmulPrecision::kBfloat16
                                   ? MatmulPrecision::kTensorFloat32
                                   : MatmulPrecision::kFloat32;
  if (input_) {
    Observe(blas, *input_, phase, inputs, scratch);
    const MatrixView<float> basis = input_->Estimate()
                                        .PaddedBasisIn(Element::kFloat)
                                        .FirstCols(gradient.cols)
                                        .As<float>(),
                            overlap(scratch, output_dim_, basis.rows);
    blas->Gemm(fine, 1, gradient, kNoTrans, basis, kTrans, 0, overlap);
    blas->Gemm(fine, -1, overlap, kNoTrans, basis, kNoTrans, 1, gradient);
  }
  if (output_) {
    Observe(blas, *output_, phase, output_derivs, scratch);
    const MatrixView<float>
        basis = output_->Estimate().PaddedBasisIn(Element::kFloat).As<float>(),
        overlap(scratch, basis.rows, gradient.cols, AlignedStride(input_dim_));
    blas->Gemm(fine, 1, basis, kNoTrans, gradient, kNoTrans, 0, overlap);
    blas->Gemm(fine, -1, basis, kTrans, overlap, kNoTrans, 1, gradient);
  }
  AddScaled(blas->GetStream(), scale, gradient, change,
            input_ ? input_->Rescaling() : nullptr,
            output_ ? output_->Rescaling() : nullptr);
}

void GradientPreconditioner::Learn(const Stream &stream) const {
  for (const Preconditioner *side : {input_.get(), output_.get()})
    if (side) side->Update(stream);
}

std::vector<FisherEstimate> GradientPreconditioner::Estimates() const {
  std::vector<FisherEstimate> estimates;
  for (const Preconditioner *side : {input_.get(), output_.get()})
    if (side) estimates.push_back(side->Estimate());
  return estimates;
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
