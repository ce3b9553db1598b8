#include "ivector/extractor-training.h"

#include <algorithm>
#include <cmath>

#include "matrix/covariances.h"
#include "util/ordered-tasks.h"

namespace kaldi {
inline namespace cortado {

namespace {

constexpr double kSmallestEigenvalue = 1e-7;

Matrix<double> Inverse(Matrix<double> matrix) {
  if (!AllFinite(matrix.Elements()) || !Invert(&matrix))
    KALDI_ERR << "The i-vector statistics are singular; check the features, "
                 "and that the posteriors are not negative.";
  return matrix;
}

// A rotation of all axes but the first, after which the data's average
// precision is diagonal, with its largest elements first.
Matrix<double> Diagonalization(const Vector<double> &weights,
                               const std::vector<Matrix<double>> &projections,
                               const std::vector<Matrix<double>> &precisions) {
  const int32 dim = projections[0].NumCols();
  Matrix<double> average(dim, dim), rotation = IdentityMatrix(dim);
  if (dim == 1) return rotation;
  for (size_t g = 0; g < projections.size(); ++g)
    Gemm(weights(static_cast<int32>(g)), projections[g], kTrans,
         Product(precisions[g], projections[g]), kNoTrans, 1.0, average);
  const Eigensystem eigen = SymmetricEigensystem(
      average.View().RowRange(1, dim - 1).ColRange(1, dim - 1));
  for (int32 i = 1; i < dim; ++i)
    std::copy_n(eigen.vectors.RowData(i - 1), dim - 1, &rotation(i, 1));
  return rotation;
}

}  // namespace

IvectorExtractor RandomExtractor(const FullGmm &ubm, int32 ivector_dim,
                                 Rng *rng) {
  constexpr int32 kLargestDim = 4096;
  if (ivector_dim < 1 || ivector_dim > kLargestDim)
    KALDI_ERR << "--ivector-dim must be from 1 to " << kLargestDim << ", not "
              << ivector_dim << '.';
  constexpr double kPriorOffset = 100;
  std::vector<Matrix<double>> projections;
  for (int32 g = 0; g < ubm.means.NumRows(); ++g) {
    Matrix<double> &projection =
        projections.emplace_back(ubm.means.NumCols(), ivector_dim);
    for (double &value : projection.Elements()) value = rng->Gauss();
    for (int32 d = 0; d < projection.NumRows(); ++d)
      projection(d, 0) = ubm.means(g, d) / kPriorOffset;
  }
  return {ubm.weights, std::move(projections), ubm.precisions, kPriorOffset};
}

UtteranceSums FrameScatters::Accumulate(MatrixView<const float> feats,
                                        const Posterior &posteriors) {
  if (feats.rows > 0 && feats.cols != dim)
    KALDI_ERR << "The features have dimension " << feats.cols
              << " but the extractor takes " << dim << '.';
  const int32 num_gauss = triangles.NumRows();
  UtteranceSums result{Vector<float>(num_gauss), Matrix<float>(num_gauss, dim)};
  Vector<double> product(TriangleSize(dim));
  for (int32 t = 0; t < feats.rows; ++t) {
    const float *frame = feats.RowData(t);
    double *out = product.Data();
    for (int32 a = 0; a < dim; ++a)
      for (int32 b = 0; b <= a; ++b) *out++ = double{frame[a]} * frame[b];
    for (const auto &[g, weight] : posteriors[t]) {
      if (g < 0 || g >= num_gauss)
        KALDI_ERR << "The posteriors have Gaussian " << g
                  << " but the extractor has only " << num_gauss << '.';
      result.counts(g) += weight;
      Axpy(weight, feats.Row(t), result.sums.Row(g));
      Axpy(double{weight}, product, triangles.Row(g));
    }
  }
  return result;
}

void ExtractorUpdateOptions::Register(OptionsItf *options) {
  options->Register("variance-floor-factor", &variance_floor_factor,
                    "Covariances are floored at this share of their average");
  options->Register("gaussian-min-count", &gaussian_min_count,
                    "A Gaussian with fewer frames is not updated");
  options->Register("diagonalize", &diagonalize,
                    "Rotate the i-vectors so that the most informative "
                    "dimensions come first");
  RegisterNumThreads(options, &num_threads);
}

ExtractorStats::ExtractorStats(const IvectorExtractor &extractor)
    : counts_(extractor.NumGauss()),
      cross_(extractor.NumGauss() * extractor.FeatDim(),
             extractor.IvectorDim()),
      moments_(extractor.NumGauss(), TriangleSize(extractor.IvectorDim())),
      ivector_sum_(extractor.IvectorDim()),
      ivector_scatter_(moments_.NumCols()) {
  if (extractor.HasIvectorDependentWeights() ||
      extractor.Weights().Dim() != extractor.NumGauss())
    KALDI_ERR << "Weights that depend on the i-vector are not supported; start "
                 "again with --use-weights=false.";
}

void ExtractorStats::Accumulate(const IvectorExtractor &extractor,
                                Span<const UtteranceSums> utterances,
                                int32 num_threads) {
  constexpr size_t kAtOnce = 512;
  for (size_t first = 0; first < utterances.size; first += kAtOnce)
    AccumulateBatch(
        extractor,
        utterances.Range(first, std::min(kAtOnce, utterances.size - first)),
        num_threads);
}

// The derived matrices and the statistics are too large to read more than once,
// so the threads divide those, and only the inversions by utterance.
void ExtractorStats::AccumulateBatch(const IvectorExtractor &extractor,
                                     Span<const UtteranceSums> utterances,
                                     int32 num_threads) {
  constexpr int32 kMostBlocks = 32;
  const auto size = static_cast<int32>(utterances.size);
  const int32 dim = IvectorDim(), feat_dim = FeatDim();
  const double offset = extractor.PriorOffset();
  const IvectorExtractor::Derived &derived = extractor.GetDerived();
  // Calls work(block, first, count) for blocks that cover 0 to `total` - 1.
  const auto for_blocks = [&](int32 total, const auto &work) {
    const int32 most = DivideRoundingUp(total, kMostBlocks);
    ParallelFor(num_threads, DivideRoundingUp(total, most), [&](size_t block) {
      const int32 first = static_cast<int32>(block) * most;
      work(block, first, std::min(most, total - first));
    });
  };
  const auto sums_of_gaussians = [&](int32 first, int32 count) {
    Matrix<double> sums(size, count * feat_dim);
    for (int32 u = 0; u < size; ++u)
      std::copy_n(utterances[u].sums.RowData(first), sums.NumCols(),
                  sums.RowData(u));
    return sums;
  };
  Matrix<double> counts(size, NumGauss()), means(size, dim);
  for (int32 u = 0; u < size; ++u)
    std::copy_n(utterances[u].counts.Data(), NumGauss(), counts.RowData(u));

  std::vector<Matrix<double>> linear_parts(kMostBlocks);
  for_blocks(NumGauss(), [&](size_t block, int32 first, int32 count) {
    linear_parts[block] = Product(
        sums_of_gaussians(first, count),
        derived.linear.View().RowRange(first * feat_dim, count * feat_dim));
  });
  // A row holds the data's precision, until the second moment replaces it.
  Matrix<double> moments(size, moments_.NumCols());
  for_blocks(moments.NumCols(), [&](size_t, int32 first, int32 count) {
    Gemm(1.0, counts, kNoTrans, derived.quadratic.View().ColRange(first, count),
         kNoTrans, 0.0, moments.View().ColRange(first, count));
  });
  Vector<double> log_likelihoods(size);
  ParallelFor(num_threads, size, [&](size_t index) {
    const auto u = static_cast<int32>(index);
    Matrix<double> precision = UnpackSymmetric(moments.Row(u), dim);
    for (int32 d = 0; d < dim; ++d) ++precision(d, d);
    Vector<double> linear(dim);
    linear(0) = offset;
    for (const Matrix<double> &part : linear_parts)
      if (part.NumRows() > 0) linear.AddVec(1.0, part.Row(u));
    Matrix<double> moment = Inverse(precision);
    const MatrixView<double> mean = means.View().RowRange(u, 1);
    Gemv(1.0, moment, kNoTrans, linear, 0.0, mean.Row(0));
    // With w integrated out. AddScatters() adds the terms that lack w.
    log_likelihoods(u) = (Dot(mean.Row(0), linear) - offset * offset -
                          LogAbsDeterminant(precision)) /
                         2;
    Gemm(1.0, mean, kTrans, mean, kNoTrans, 1.0, moment);
    PackSymmetric(moment, moments.Row(u));
  });
  for_blocks(NumGauss(), [&](size_t, int32 first, int32 count) {
    Gemm(1.0, sums_of_gaussians(first, count), kTrans, means, kNoTrans, 1.0,
         cross_.View().RowRange(first * feat_dim, count * feat_dim));
  });
  for_blocks(moments.NumCols(), [&](size_t, int32 first, int32 count) {
    Gemm(1.0, counts, kTrans, moments.View().ColRange(first, count), kNoTrans,
         1.0, moments_.View().ColRange(first, count));
  });
  for (int32 u = 0; u < size; ++u) {
    counts_.AddVec(1.0, counts.Row(u));
    ivector_sum_.AddVec(1.0, means.Row(u));
    ivector_scatter_.AddVec(1.0, moments.Row(u));
  }
  num_ivectors_ += size;
  log_likelihood_ += log_likelihoods.Sum();
}

void ExtractorStats::AddScatters(const IvectorExtractor &extractor,
                                 const FrameScatters &scatters, bool keep) {
  for (int32 g = 0; g < NumGauss(); ++g) {
    if (counts_(g) == 0) continue;
    const Matrix<double> &precision = extractor.Precision(g);
    const double log_scale =
        std::log(extractor.Weights()(g)) +
        (LogAbsDeterminant(precision) - FeatDim() * std::log(2 * M_PI)) / 2;
    log_likelihood_ +=
        counts_(g) * log_scale -
        Dot(precision.Elements(),
            UnpackSymmetric(scatters.triangles.Row(g), FeatDim()).Elements()) /
            2;
  }
  if (keep) frame_scatters_ = scatters.triangles;
}

void ExtractorStats::Add(const ExtractorStats &other) {
  if (other.NumGauss() != NumGauss() || other.FeatDim() != FeatDim() ||
      other.IvectorDim() != IvectorDim() ||
      other.frame_scatters_.NumRows() != frame_scatters_.NumRows())
    KALDI_ERR << "These statistics are of another extractor, or of other "
                 "flags, than the earlier ones.";
  log_likelihood_ += other.log_likelihood_;
  counts_.AddVec(1.0, other.counts_);
  cross_.AddMat(1.0, other.cross_);
  moments_.AddMat(1.0, other.moments_);
  frame_scatters_.AddMat(1.0, other.frame_scatters_);
  num_ivectors_ += other.num_ivectors_;
  ivector_sum_.AddVec(1.0, other.ivector_sum_);
  ivector_scatter_.AddVec(1.0, other.ivector_scatter_);
}

void ExtractorStats::UpdatePrecisions(
    const ExtractorUpdateOptions &options,
    const std::vector<Matrix<double>> &projections,
    std::vector<Matrix<double>> *precisions) const {
  std::vector<Matrix<double>> residuals(NumGauss());
  ParallelFor(options.num_threads, NumGauss(), [&](size_t index) {
    const auto g = static_cast<int32>(index);
    if (counts_(g) < options.gaussian_min_count || counts_(g) <= 0) return;
    const Matrix<double> &projection = projections[g];
    residuals[g] = UnpackSymmetric(frame_scatters_.Row(g), FeatDim());
    Gemm(1.0,
         Product(projection, UnpackSymmetric(moments_.Row(g), IvectorDim())),
         kNoTrans, projection, kTrans, 1.0, residuals[g]);
    Gemm(-1.0, Cross(g), kNoTrans, projection, kTrans, 1.0, residuals[g]);
    Gemm(-1.0, projection, kNoTrans, Cross(g), kTrans, 1.0, residuals[g]);
  });
  Matrix<double> average(FeatDim(), FeatDim());
  double total = 0;
  for (int32 g = 0; g < NumGauss(); ++g) {
    if (residuals[g].NumRows() == 0) continue;
    average.AddMat(1.0, residuals[g]);
    total += counts_(g);
  }
  if (total == 0)
    KALDI_ERR << "No Gaussian has " << options.gaussian_min_count
              << " frames; give more data, or lower --gaussian-min-count.";
  average.Scale(1 / total);
  // Where the average covariance is I, the floor is one on the eigenvalues.
  const Matrix<double> whitening = InverseRoot(average, kSmallestEigenvalue);
  ParallelFor(options.num_threads, NumGauss(), [&](size_t g) {
    if (residuals[g].NumRows() == 0) return;
    const auto floored_inverse = [&](double value) {
      return 1 / std::max(value / counts_(static_cast<int32>(g)),
                          options.variance_floor_factor);
    };
    (*precisions)[g] = MappedCovariance(
        whitening, MapEigenvalues(MappedCovariance(whitening, residuals[g]),
                                  floored_inverse));
  });
}

Matrix<double> ExtractorStats::Standardization() const {
  const int32 dim = IvectorDim();
  const MatrixView<const double> sum(ivector_sum_.Data(), 1, dim);
  Matrix<double> covariance = UnpackSymmetric(ivector_scatter_, dim);
  Gemm(-1 / (num_ivectors_ * num_ivectors_), sum, kTrans, sum, kNoTrans,
       1 / num_ivectors_, covariance);
  Matrix<double> map = InverseRoot(covariance, kSmallestEigenvalue);
  // A Householder reflection turns the whitened mean onto the first axis.
  Matrix<double> normal = Product(sum, map);
  normal(0, 0) -= std::sqrt(Dot(normal.Row(0), normal.Row(0)));
  if (const double length = Dot(normal.Row(0), normal.Row(0)); length > 0)
    Gemm(-2 / length, normal, kTrans, Product(normal, map), kNoTrans, 1.0, map);
  return map;
}

IvectorExtractor ExtractorStats::Update(
    const ExtractorUpdateOptions &options,
    const IvectorExtractor &extractor) const {
  if (extractor.NumGauss() != NumGauss() || extractor.FeatDim() != FeatDim() ||
      extractor.IvectorDim() != IvectorDim() ||
      extractor.HasIvectorDependentWeights())
    KALDI_ERR << "The statistics are of another extractor; gather them with "
                 "this one.";
  if (!(num_ivectors_ > 0))
    KALDI_ERR << "The statistics are empty; gather them over some utterances.";
  KALDI_LOG << "Overall auxf/frame on training data was "
            << log_likelihood_ / counts_.Sum() << " per frame over "
            << counts_.Sum() << " frames.";
  std::vector<Matrix<double>> projections(NumGauss()), precisions(NumGauss());
  ParallelFor(options.num_threads, NumGauss(), [&](size_t index) {
    const auto g = static_cast<int32>(index);
    precisions[g] = extractor.Precision(g);
    projections[g] =
        counts_(g) < options.gaussian_min_count || counts_(g) <= 0
            ? extractor.Projection(g)
            : Product(Cross(g),
                      Inverse(UnpackSymmetric(moments_.Row(g), IvectorDim())));
  });
  if (frame_scatters_.NumRows() > 0)
    UpdatePrecisions(options, projections, &precisions);

  const Matrix<double> map = Standardization(), inverse = Inverse(map);
  const auto multiply_projections = [&](const Matrix<double> &by,
                                        MatrixTransposeType trans) {
    ParallelFor(options.num_threads, projections.size(), [&](size_t g) {
      projections[g] = Product(projections[g], by, trans);
    });
  };
  multiply_projections(inverse, kNoTrans);
  if (options.diagonalize)
    multiply_projections(
        Diagonalization(extractor.Weights(), projections, precisions), kTrans);
  return {extractor.Weights(), std::move(projections), std::move(precisions),
          Dot(map.Row(0), ivector_sum_) / num_ivectors_};
}

void ExtractorStats::Read(std::istream &is, bool binary) {
  const auto require = [](bool holds) {
    if (!holds)
      KALDI_ERR << "The extractor's statistics are corrupt, or of one with "
                   "--use-weights=true.";
  };
  ExpectToken(is, binary, "<IvectorExtractorStats>");
  ExpectToken(is, binary, "<TotAuxf>");
  ReadBasicType(is, binary, &log_likelihood_);
  ExpectToken(is, binary, "<gamma>");
  counts_.Read(is, binary);
  ExpectToken(is, binary, "<Y>");
  require(ReadCount(is, binary, "number of Gaussians") == NumGauss() &&
          NumGauss() > 0);
  std::vector<Matrix<double>> parts(NumGauss());
  for (Matrix<double> &part : parts) {
    part.Read(is, binary);
    require(part.NumRows() == parts[0].NumRows() &&
            part.NumCols() == parts[0].NumCols());
  }
  cross_.Resize(NumGauss() * parts[0].NumRows(), parts[0].NumCols());
  for (int32 g = 0; g < NumGauss(); ++g)
    std::copy_n(parts[g].Data(), parts[g].Elements().size,
                cross_.RowData(g * FeatDim()));
  ExpectToken(is, binary, "<R>");
  moments_.Read(is, binary);
  Matrix<double> matrix;
  for (const char *of_weights : {"<Q>", "<G>"}) {
    ExpectToken(is, binary, of_weights);
    matrix.Read(is, binary);
    require(matrix.NumRows() == 0);
  }
  ExpectToken(is, binary, "<S>");
  const int32 num_scatters = ReadCount(is, binary, "number of Gaussians");
  require(num_scatters == 0 || num_scatters == NumGauss());
  frame_scatters_ = {};
  for (int32 g = 0; g < num_scatters; ++g) {
    ReadSymmetricMatrix(is, binary, &matrix);
    require(matrix.NumRows() == FeatDim());
    if (g == 0) frame_scatters_.Resize(num_scatters, TriangleSize(FeatDim()));
    PackSymmetric(matrix, frame_scatters_.Row(g));
  }
  ExpectToken(is, binary, "<NumIvectors>");
  ReadBasicType(is, binary, &num_ivectors_);
  ExpectToken(is, binary, "<IvectorSum>");
  ivector_sum_.Read(is, binary);
  ExpectToken(is, binary, "<IvectorScatter>");
  ReadSymmetricMatrix(is, binary, &matrix);
  require(matrix.NumRows() == IvectorDim() &&
          cross_.NumCols() == IvectorDim() &&
          moments_.NumRows() == NumGauss() &&
          moments_.NumCols() == TriangleSize(IvectorDim()));
  ivector_scatter_.Resize(moments_.NumCols());
  PackSymmetric(matrix, ivector_scatter_);
  ExpectToken(is, binary, "</IvectorExtractorStats>");
}

void ExtractorStats::Write(std::ostream &os, bool binary) const {
  WriteToken(os, binary, "<IvectorExtractorStats>");
  WriteToken(os, binary, "<TotAuxf>");
  WriteBasicType(os, binary, log_likelihood_);
  WriteToken(os, binary, "<gamma>");
  counts_.Write(os, binary);
  WriteToken(os, binary, "<Y>");
  WriteBasicType(os, binary, NumGauss());
  for (int32 g = 0; g < NumGauss(); ++g)
    Matrix<double>(Cross(g)).Write(os, binary);
  WriteToken(os, binary, "<R>");
  Matrix<float>(moments_.View()).Write(os, binary);
  for (const char *of_weights : {"<Q>", "<G>"}) {
    WriteToken(os, binary, of_weights);
    Matrix<double>().Write(os, binary);
  }
  WriteToken(os, binary, "<S>");
  WriteBasicType(os, binary, frame_scatters_.NumRows());
  for (int32 g = 0; g < frame_scatters_.NumRows(); ++g)
    WriteSymmetricMatrix(os, binary,
                         UnpackSymmetric(frame_scatters_.Row(g), FeatDim()));
  WriteToken(os, binary, "<NumIvectors>");
  WriteBasicType(os, binary, num_ivectors_);
  WriteToken(os, binary, "<IvectorSum>");
  ivector_sum_.Write(os, binary);
  WriteToken(os, binary, "<IvectorScatter>");
  WriteSymmetricMatrix(os, binary,
                       UnpackSymmetric(ivector_scatter_, IvectorDim()));
  WriteToken(os, binary, "</IvectorExtractorStats>");
}

}  // namespace cortado
}  // namespace kaldi
