#include "transform/lda-estimate.h"

#include <algorithm>
#include <cmath>
#include <ostream>

#include "matrix/linear-algebra.h"
#include "matrix/packed-matrix.h"
#include "util/stats-files.h"

namespace kaldi {
inline namespace cortado {

namespace {

void ScaleRow(double scale, Span<double> row) {
  for (double &value : row) value *= scale;
}

Matrix<double> WithSingularValuesUpTo(double ceiling,
                                      const Matrix<double> &matrix) {
  Svd svd = SingularValueDecomposition(matrix);
  for (int32 i = 0; i < svd.values.Dim(); ++i)
    ScaleRow(std::min(svd.values(i), ceiling), svd.vt.Row(i));
  return Product(svd.u, svd.vt);
}

}  // namespace

void FeatureTransformOptions::Register(OptionsItf *options) {
  options->Register("dim", &dim, "Dimensions to keep; -1 for all");
  options->Register(
      "within-class-factor", &within_class_factor,
      "Below 1, shrinks the directions that do not tell classes apart");
  options->Register(
      "max-singular-value", &max_singular_value,
      "If positive, the most that the transform stretches any direction");
  options->Register("remove-offset", &remove_offset,
                    "Add a column that gives the output a mean of zero");
}

void LdaEstimate::Accumulate(MatrixView<const float> rows,
                             Span<const Membership> memberships) {
  const Matrix<double> plain(rows);
  Matrix<double> weighted(rows.rows, rows.cols);
  for (const auto &[row, label, weight] : memberships) {
    if (label < 0 || label >= NumClasses())
      KALDI_ERR << "There is no class " << label << " among " << NumClasses()
                << '.';
    counts_(label) += weight;
    Axpy(double{weight}, plain.Row(row), sums_.Row(label));
    Axpy(double{weight}, plain.Row(row), weighted.Row(row));
  }
  Gemm(1.0, weighted, kTrans, plain, kNoTrans, 1.0, scatter_);
}

void LdaEstimate::AccumulateFrames(
    MatrixView<const float> frames,
    const std::vector<std::vector<std::pair<int32, float>>> &classes,
    float prune_threshold, Rng *rng) {
  if (frames.rows > 0 && frames.cols != Dim())
    KALDI_ERR << "The features have dimension " << frames.cols
              << ", but earlier ones have " << Dim() << '.';
  std::vector<float> rows;
  std::vector<Membership> memberships;
  for (int32 t = 0; t < frames.rows; ++t) {
    for (const auto &[label, weight] : classes[t]) {
      const float kept = rng->Pruned(weight, prune_threshold);
      if (kept == 0) continue;
      memberships.push_back(
          {static_cast<int32>(memberships.size()), label, kept});
      rows.insert(rows.end(), frames.Row(t).begin(), frames.Row(t).end());
    }
  }
  if (!rows.empty())
    Accumulate({rows.data(), static_cast<int32>(memberships.size()), Dim()},
               memberships);
}

void LdaEstimate::Add(const LdaEstimate &other) {
  if (NumClasses() == 0) *this = LdaEstimate(other.NumClasses(), other.Dim());
  if (other.NumClasses() != NumClasses() || other.Dim() != Dim())
    KALDI_ERR << "It has " << other.NumClasses() << " classes of dimension "
              << other.Dim() << ", but earlier statistics have " << NumClasses()
              << " of dimension " << Dim() << '.';
  counts_.AddVec(1.0, other.counts_);
  sums_.AddMat(1.0, other.sums_);
  scatter_.AddMat(1.0, other.scatter_);
}

void LdaEstimate::AddScatterOfMeans(double sign,
                                    Matrix<double> *scatter) const {
  Matrix<double> means = sums_;
  for (int32 c = 0; c < NumClasses(); ++c)
    ScaleRow(counts_(c) != 0 ? 1 / counts_(c) : 0, means.Row(c));
  Gemm(sign, means, kTrans, sums_, kNoTrans, 1.0, *scatter);
}

Matrix<double> LdaEstimate::WithinClassCovariance() const {
  if (!(TotalCount() > 0))
    KALDI_ERR
        << "The LDA statistics are empty; accumulate them over more examples.";
  Matrix<double> covariance = scatter_;
  AddScatterOfMeans(-1.0, &covariance);
  covariance.Scale(1 / TotalCount());
  return covariance;
}

Matrix<double> LdaEstimate::WithinClassCholesky() const {
  Matrix<double> factor = WithinClassCovariance();
  if (Cholesky(&factor)) return factor;
  factor = WithinClassCovariance();
  double mean_variance = 0;
  for (int32 i = 0; i < Dim(); ++i) mean_variance += factor(i, i) / Dim();
  constexpr double kSmoothing = 1e-3;
  KALDI_WARN << "Some input dimensions depend on others; adding "
             << kSmoothing * mean_variance << " to each variance.";
  for (int32 i = 0; i < Dim(); ++i) factor(i, i) += kSmoothing * mean_variance;
  if (!Cholesky(&factor))
    KALDI_ERR << "The features do not vary within classes, or are not finite; "
                 "check them.";
  return factor;
}

Matrix<double> LdaEstimate::Mean() const {
  Matrix<double> mean(1, Dim());
  for (int32 c = 0; c < NumClasses(); ++c)
    Axpy(1 / TotalCount(), sums_.Row(c), mean.Row(0));
  return mean;
}

Eigensystem LdaEstimate::Discriminants() const {
  Matrix<double> whitening = WithinClassCholesky();
  KALDI_ASSERT(Invert(&whitening));
  const Matrix<double> mean = Mean();
  Matrix<double> between(Dim(), Dim());
  AddScatterOfMeans(1 / TotalCount(), &between);
  Gemm(-1.0, mean, kTrans, mean, kNoTrans, 1.0, between);
  Eigensystem directions = SymmetricEigensystem(
      Product(Product(whitening, between), whitening, kTrans));
  directions.vectors = Product(directions.vectors, whitening);
  return directions;
}

void LdaEstimate::LogSeparations(int32 dim) const {
  const Vector<double> values = Discriminants().values;
  KALDI_LOG << "Sum of all singular values is " << values.Sum();
  KALDI_LOG << "Sum of selected singular values is "
            << Vector<double>(values.View().Range(0, std::clamp(dim, 0, Dim())))
                   .Sum();
}

Matrix<float> LdaEstimate::FeatureTransform(
    const FeatureTransformOptions &options) const {
  const int32 num_rows = options.dim > 0 ? options.dim : Dim();
  if (num_rows > Dim())
    KALDI_ERR << "--dim=" << num_rows << " exceeds the features' dimension, "
              << Dim() << '.';
  const Matrix<double> mean = Mean();
  const Eigensystem directions = Discriminants();
  Matrix<double> linear(directions.vectors.View().RowRange(0, num_rows));
  // Row i has the total variance 1 + b_i, and is scaled to factor + b_i. With a
  // small factor, directions that tell no classes apart nearly vanish, so a
  // network learns slowly along them, but no information is lost.
  for (int32 i = 0; i < num_rows; ++i) {
    const double variance = std::max(directions.values(i), 0.0);
    ScaleRow(
        std::sqrt((options.within_class_factor + variance) / (1 + variance)),
        linear.Row(i));
  }
  // Whitening stretches the directions in which the data hardly varied, and
  // other data may vary in them.
  if (options.max_singular_value > 0)
    linear = WithSingularValuesUpTo(options.max_singular_value, linear);
  Matrix<float> transform(num_rows, Dim() + (options.remove_offset ? 1 : 0));
  for (int32 i = 0; i < num_rows; ++i) {
    std::copy_n(linear.RowData(i), Dim(), transform.RowData(i));
    if (options.remove_offset)
      transform(i, Dim()) =
          static_cast<float>(-Dot(linear.Row(i), mean.Row(0)));
  }
  return transform;
}

void LdaEstimate::Read(std::istream &is, bool binary) {
  ExpectToken(is, binary, "<LDAACCS>");
  ExpectToken(is, binary, "<VECSIZE>");
  const int32 dim = ReadCount(is, binary, "dimension");
  ExpectToken(is, binary, "<NUMCLASSES>");
  const int32 num_classes = ReadCount(is, binary, "number of classes");
  ExpectToken(is, binary, "<ZERO_ACCS>");
  counts_.Read(is, binary);
  ExpectToken(is, binary, "<FIRST_ACCS>");
  sums_.Read(is, binary);
  ExpectToken(is, binary, "<SECOND_ACCS>");
  ReadSymmetricMatrix(is, binary, &scatter_);
  ExpectToken(is, binary, "</LDAACCS>");
  if (NumClasses() != num_classes || sums_.NumRows() != num_classes ||
      Dim() != dim || scatter_.NumRows() != dim)
    KALDI_ERR
        << "The sizes of the LDA statistics disagree; the file is corrupt.";
  AddScatterOfMeans(1.0, &scatter_);
}

void LdaEstimate::Write(std::ostream &os, bool binary) const {
  WriteToken(os, binary, "<LDAACCS>");
  WriteToken(os, binary, "<VECSIZE>");
  WriteBasicType(os, binary, Dim());
  WriteToken(os, binary, "<NUMCLASSES>");
  WriteBasicType(os, binary, NumClasses());
  WriteToken(os, binary, "<ZERO_ACCS>");
  Vector<float>(counts_.View()).Write(os, binary);
  WriteToken(os, binary, "<FIRST_ACCS>");
  Matrix<float>(sums_.View()).Write(os, binary);
  WriteToken(os, binary, "<SECOND_ACCS>");
  Matrix<double> within = scatter_;
  AddScatterOfMeans(-1.0, &within);
  WriteSymmetricMatrix(os, binary, Matrix<float>(within.View()));
  WriteToken(os, binary, "</LDAACCS>");
}

LdaEstimate ReadLdaStats(Span<const std::string> rxfilenames) {
  return SumStatsFiles<LdaEstimate>(rxfilenames);
}

}  // namespace cortado
}  // namespace kaldi
