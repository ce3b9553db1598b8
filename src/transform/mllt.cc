#include "transform/mllt.h"

#include "matrix/linear-algebra.h"
#include "matrix/packed-matrix.h"

namespace kaldi {
inline namespace cortado {

void MlltStats::Accumulate(const std::vector<DiagGmm> &pdfs,
                           MatrixView<const float> feats,
                           const GaussPost &posteriors, float prune_threshold,
                           Rng *rng) {
  const int32 dim = stats_.NumRows();
  std::vector<float> offsets, precisions;
  int32 used = 0;
  for (int32 t = 0; t < feats.rows; ++t) {
    for (const auto &[pdf, weights] : posteriors[t]) {
      for (int32 g = 0; g < weights.Dim(); ++g) {
        const float weight = rng->Pruned(weights(g), prune_threshold);
        if (weight == 0) continue;
        stats_.count += weight;
        ++used;
        for (int32 d = 0; d < dim; ++d) {
          const float precision = pdfs[pdf].InvVars()(g, d);
          offsets.push_back(feats(t, d) -
                            pdfs[pdf].MeansInvVars()(g, d) / precision);
          precisions.push_back(weight * precision);
        }
      }
    }
  }
  stats_.AddOuterProducts({offsets.data(), used, dim},
                          {precisions.data(), used, dim});
}

Matrix<float> MlltStats::Estimate() const {
  if (stats_.count < 2 * stats_.NumRows())
    KALDI_ERR << "The MLLT statistics have only " << stats_.count
              << " frames; gather them over more data.";
  constexpr int32 kNumIterations = 200;
  const Matrix<double> transform = stats_.Maximize(kNumIterations);
  KALDI_LOG << "Overall objective function improvement for MLLT is "
            << (stats_.Objective(transform) -
                stats_.Objective(stats_.Identity())) /
                   stats_.count
            << " over " << stats_.count << " frames, logdet is "
            << LogAbsDeterminant(transform);
  return Matrix<float>(transform.View());
}

void MlltStats::Read(std::istream &is, bool binary) {
  ExpectToken(is, binary, "<MlltAccs>");
  const auto count = ReadBasicType<double>(is, binary);
  const int32 dim = ReadCount(is, binary, "dimension");
  ExpectToken(is, binary, "<G>");
  std::vector<Matrix<double>> quadratics;
  for (int32 i = 0; i < dim; ++i) {
    ReadSymmetricMatrix(is, binary, &quadratics.emplace_back());
    if (quadratics[i].NumRows() != dim)
      KALDI_ERR << "The MLLT statistics are corrupt; gather them again.";
  }
  ExpectToken(is, binary, "</MlltAccs>");
  stats_ = RowStats(dim, dim);
  stats_.count = count;
  for (int32 i = 0; i < dim; ++i)
    PackSymmetric(quadratics[i], stats_.quadratic.Row(i));
}

void MlltStats::Write(std::ostream &os, bool binary) const {
  WriteToken(os, binary, "<MlltAccs>");
  WriteBasicType(os, binary, stats_.count);
  WriteBasicType(os, binary, stats_.NumRows());
  WriteToken(os, binary, "<G>");
  for (int32 i = 0; i < stats_.NumRows(); ++i)
    WriteSymmetricMatrix(os, binary, stats_.Quadratic(i));
  WriteToken(os, binary, "</MlltAccs>");
}

}  // namespace cortado
}  // namespace kaldi
