#include "nnet3/component-support.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <limits>

#include "base/random.h"
#include "matrix/linear-algebra.h"
#include "nnet3/config-line.h"
#include "nnet3/nnet-component-itf.h"
#include "nnet3/nnet-descriptor.h"
#include "util/kaldi-io.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

struct Moments {
  double mean = 0.0;
  double mean_square = 0.0;

  explicit Moments(Span<const float> values) {
    for (const double value : values) {
      mean += value;
      mean_square += value * value;
    }
    mean /= static_cast<double>(values.size);
    mean_square /= static_cast<double>(values.size);
  }
  double Stddev() const {
    return std::sqrt(std::max(mean_square - mean * mean, 0.0));
  }
};

std::string Significant(double value, int digits) {
  char text[32];
  std::snprintf(text, sizeof(text), "%.*g", digits, value);
  return text;
}

// About two digits.
std::string Brief(float value) {
  const float size = std::fabs(value);
  if (size == 0.0f) return "0";
  if (!(size >= 0.01f)) return Significant(value, 1);
  const int decimals = size < 0.995f                      ? 2
                       : size >= 10.0f && size < 10000.0f ? 0
                                                          : 1;
  char text[64];
  std::snprintf(text, sizeof(text), "%.*f", decimals, value);
  return text;
}

}  // namespace

void CheckDim(const char *key, int64 dim) {
  if (dim < 1 || dim > kMaxDim)
    KALDI_ERR << key << " must be from 1 to " << kMaxDim << ", not " << dim
              << ".";
}

void CheckSize(const char *key, int64 size, int64 expected) {
  if (size != expected)
    KALDI_ERR << key << " is " << size << ", but the other sizes call for "
              << expected << ".";
}

void CheckRange(const char *key, double value, double low, double high) {
  if (!(value >= low && value <= high))
    KALDI_ERR << key << " must be from " << low << " to " << high << ", not "
              << value << ".";
}

void CheckPositive(const char *key, double value) {
  if (!(value > 0.0))
    KALDI_ERR << key << " must be positive, not " << value << ".";
}

void CheckContext(const char *key, int32 frames) {
  CheckRange(key, frames, 0, kMaxTimeOffset);
}

void CheckOptionalContext(const char *key, int32 frames) {
  if (frames >= 0) CheckContext(key, frames);
}

void CheckBlockDim(int32 dim, int32 block_dim) {
  CheckDim("dim", dim);
  if (block_dim < 1 || dim % block_dim != 0)
    KALDI_ERR << "block-dim=" << block_dim << " must divide dim=" << dim << ".";
}

Matrix<float> RandomMatrix(int32 rows, int64 cols, float stddev, Rng *rng) {
  CheckDim("The number of inputs", cols);
  if (rows * cols > std::numeric_limits<int32>::max())
    KALDI_ERR
        << rows << " by " << cols
        << " parameters are too many for one component; check its dimensions.";
  Matrix<float> result(rows, static_cast<int32>(cols));
  if (stddev != 0.0f)
    for (float &value : result.Elements()) value = stddev * rng->Gauss();
  return result;
}

Vector<float> RandomVector(int32 dim, float mean, float stddev, Rng *rng) {
  Vector<float> result(dim);
  for (float &value : result.View()) value = mean + stddev * rng->Gauss();
  return result;
}

Matrix<float> RandomRow(ConfigLine *config, int32 dim, float mean, float stddev,
                        Rng *rng) {
  config->Get("param-mean", &mean);
  Matrix<float> row =
      RandomMatrix(1, dim, config->GetOr("param-stddev", stddev), rng);
  for (float &value : row.Elements()) value += mean;
  return row;
}

bool ReadParamsFromConfig(ConfigLine *config, Matrix<float> *linear,
                          Vector<float> *bias) {
  std::string filename;
  if (!config->Get("matrix", &filename)) return false;
  const auto whole = ReadKaldiObject<Matrix<float>>(filename);
  const int32 rows = whole.NumRows();
  const int32 cols = whole.NumCols() - (bias ? 1 : 0);
  if (rows < 1 || cols < 1)
    KALDI_ERR << "The matrix in " << filename << " is too small: " << rows
              << " by " << whole.NumCols() << ".";
  CheckSize("input-dim", config->GetOr("input-dim", cols), cols);
  CheckSize("output-dim", config->GetOr("output-dim", rows), rows);
  *linear = Matrix<float>(whole.View().ColRange(0, cols));
  if (bias) {
    bias->Resize(rows);
    for (int32 r = 0; r < rows; ++r) (*bias)(r) = whole(r, cols);
  }
  return true;
}

void AddStats(double alpha, const Vector<double> &from, Vector<double> *to) {
  if (from.Dim() == 0) return;
  if (to->Dim() == 0) to->Resize(from.Dim());
  CheckSize("The size of the statistics", from.Dim(), to->Dim());
  to->AddVec(alpha, from);
}

Vector<float> Average(Vector<double> sum, double count) {
  if (count != 0.0) sum.Scale(1.0 / count);
  return Vector<float>(sum.View());
}

Vector<double> SumFromAverage(const Vector<float> &average, double count) {
  Vector<double> sum(average.View());
  sum.Scale(count);
  return sum;
}

std::string JoinIntegers(const std::vector<int32> &values) {
  std::string text;
  for (const int32 value : values)
    text += (text.empty() ? "" : ",") + std::to_string(value);
  return text;
}

std::string SummarizeVector(Span<const float> values) {
  if (values.size < 10) {
    std::string text = "[ ";
    for (const float value : values) text += Brief(value) + " ";
    return text + "]";
  }
  std::vector<float> sorted(values.begin(), values.end());
  // NaNs, as in a model that diverged, sort last.
  std::sort(sorted.begin(), sorted.end(), [](float a, float b) {
    return std::isnan(b) ? !std::isnan(a) : a < b;
  });
  std::string text = "[percentiles(0,1,2,5 10,20,50,80,90 95,98,99,100)=(";
  for (const int percent : {0, 1, 2, 5, 10, 20, 50, 80, 90, 95, 98, 99, 100}) {
    text += Brief(sorted[(sorted.size() - 1) * percent / 100]);
    text += percent == 100 ? ')' : percent == 5 || percent == 90 ? ' ' : ',';
  }
  const Moments moments(values);
  return text + ", mean=" + Significant(moments.mean, 3) +
         ", stddev=" + Significant(moments.Stddev(), 3) + "]";
}

void PrintDims(std::ostream &os, const Component &component) {
  os << ", input-dim=" << component.InputDim()
     << ", output-dim=" << component.OutputDim();
}

void PrintCount(std::ostream &os, double count) {
  os << ", count=" << Significant(count, 3);
}

void PrintActivity(std::ostream &os, double count, double repaired_proportion,
                   const Vector<double> &value_sum,
                   const Vector<double> &deriv_sum) {
  PrintCount(os, count);
  os << ", self-repaired-proportion=" << repaired_proportion
     << ", value-avg=" << SummarizeVector(Average(value_sum, count));
  if (deriv_sum.Dim() > 0)
    os << ", deriv-avg=" << SummarizeVector(Average(deriv_sum, count));
}

void PrintRms(std::ostream &os, const char *name, const Matrix<float> &params) {
  os << ", " << name << "-rms="
     << Significant(std::sqrt(Moments(params.Elements()).mean_square), 4);
}

void PrintMeanAndStddev(std::ostream &os, const char *name,
                        Span<const float> params) {
  const Moments moments(params);
  os << ", " << name << "-{mean,stddev}=" << Significant(moments.mean, 4) << ','
     << Significant(moments.Stddev(), 4);
}

void PrintMatrixStats(std::ostream &os, const char *name,
                      const Matrix<float> &params) {
  PrintRms(os, name, params);
  Vector<float> row_norms(params.NumRows()), col_norms(params.NumCols());
  for (int32 r = 0; r < params.NumRows(); ++r) {
    for (int32 c = 0; c < params.NumCols(); ++c) {
      const float square = params(r, c) * params(r, c);
      row_norms(r) += square;
      col_norms(c) += square;
    }
  }
  for (float &norm : row_norms.View()) norm = std::sqrt(norm);
  for (float &norm : col_norms.View()) norm = std::sqrt(norm);
  os << ", " << name << "-row-norms=" << SummarizeVector(row_norms) << ", "
     << name << "-col-norms=" << SummarizeVector(col_norms);
  if (GetVerboseLevel() >= 2 && AllFinite(params.Elements())) {
    const Svd svd = SingularValueDecomposition(Matrix<double>(params.View()));
    os << ", " << name << "-singular-values="
       << SummarizeVector(Vector<float>(svd.values.View()));
  }
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
