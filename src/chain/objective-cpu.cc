#include <algorithm>
#include <vector>

#include "chain/denominator-cpu.h"
#include "chain/numerator-layout.h"
#include "chain/objective-backend.h"
#include "device/cpu-threads.h"

namespace kaldi {
inline namespace cortado {

namespace chain {

namespace {

void SetZero(MatrixView<float> matrix) {
  for (int32 r = 0; r < matrix.rows; ++r)
    std::fill_n(matrix.RowData(r), matrix.cols, 0.0f);
}

class CpuObjective final : public ObjectiveBackend {
 public:
  CpuObjective(const Stream &stream, const ChainTrainingOptions &options,
               const DenominatorGraph &graph)
      : stream_(stream),
        options_(options),
        denominator_(graph, options.leaky_hmm_coefficient) {}

  void Compute(const PackedSupervision &supervision,
               const ChainMatrices &matrices, ChainStats *stats) override {
    const PackedSupervision::Shape &shape = supervision.GetShape();
    block_.Reserve(stream_, shape.num_words, "chain supervision");
    values_.resize(2 * shape.scratch_values);
    supervision.Upload(stream_, block_.Data());
    const Numerator numerator(shape, block_.Data(), matrices.output,
                              values_.data(), matrices.by_sequence);
    const ChainTerms terms{options_, shape.weight};
    ChainSums sums;
    sums.log_prob_ratio =
        -denominator_.Compute(matrices.output, shape.num_sequences,
                              matrices.output_deriv, matrices.by_sequence);
    std::vector<ChainSums> parts(shape.num_sequences);
    CpuThreads::Share(shape.num_sequences,
                      int64{shape.num_frames} * matrices.output.cols,
                      [&](int32 first, int32 end) {
                        std::vector<float> posteriors;
                        std::vector<double> arc_terms(shape.max_arcs);
                        for (int32 n = first; n < end; ++n) {
                          numerator.Forward(n, {}, arc_terms.data());
                          numerator.Backward(n, {}, arc_terms.data());
                          parts[n].log_prob_ratio = numerator.LogProb(n);
                          for (int32 t = 0; t < shape.num_frames; ++t)
                            FinishRow(numerator, n, t, terms, matrices,
                                      posteriors, &parts[n]);
                        }
                      });
    for (const ChainSums &part : parts) {
      sums.log_prob_ratio += part.log_prob_ratio;
      sums.xent += part.xent;
      sums.squared_outputs += part.squared_outputs;
    }
    *stats = terms.Stats(sums, matrices.output.rows);
    if (stats->failed) {
      SetZero(matrices.output_deriv);
      SetZero(matrices.xent_deriv);
    }
  }

 private:
  // On entry, output_deriv holds the denominator's posteriors. `posteriors` is
  // working memory.
  static void FinishRow(const Numerator &numerator, int32 n, int32 t,
                        const ChainTerms &terms, const ChainMatrices &matrices,
                        std::vector<float> &posteriors, ChainSums *sums) {
    const int32 row = numerator.order.Row(n, t), pdfs = matrices.output.cols;
    posteriors.assign(pdfs, 0);
    numerator.VisitPosteriors(n, t, 0, 1, [&](int32 pdf, float posterior) {
      posteriors[pdf] += posterior;
      if (!matrices.xent_output.Empty())
        sums->xent += posterior * matrices.xent_output(row, pdf);
    });
    const float *output = matrices.output.RowData(row);
    float squares = 0;
    for (int32 pdf = 0; pdf < pdfs; ++pdf) squares += output[pdf] * output[pdf];
    sums->squared_outputs += squares;
    const float scale = numerator.DerivWeight(t * numerator.num_sequences + n);
    if (!matrices.output_deriv.Empty()) {
      float *deriv = matrices.output_deriv.RowData(row);
      for (int32 pdf = 0; pdf < pdfs; ++pdf)
        deriv[pdf] =
            scale * terms.OutputDeriv(output[pdf], posteriors[pdf], deriv[pdf]);
    }
    if (!matrices.xent_deriv.Empty()) {
      float *deriv = matrices.xent_deriv.RowData(row);
      for (int32 pdf = 0; pdf < pdfs; ++pdf)
        deriv[pdf] = scale * terms.XentDeriv(posteriors[pdf]);
    }
  }

  const Stream &stream_;
  const ChainTrainingOptions options_;
  CpuDenominator denominator_;
  DeviceBuffer<int32> block_;
  std::vector<double> values_;
};

}  // namespace

std::unique_ptr<ObjectiveBackend> MakeCpuObjective(
    const Stream &stream, const ChainTrainingOptions &options,
    const DenominatorGraph &graph) {
  return std::make_unique<CpuObjective>(stream, options, graph);
}

}  // namespace chain

}  // namespace cortado
}  // namespace kaldi
