// What the components' implementations share: checks, initial values, and the
// summaries in Info().

#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "matrix/kaldi-matrix.h"

namespace kaldi {
inline namespace cortado {

class Rng;

namespace nnet3 {

class Component;
class ConfigLine;

// Each throws, naming `key`, if its condition does not hold.
void CheckDim(const char *key, int64 dim);
void CheckSize(const char *key, int64 size, int64 expected);
void CheckRange(const char *key, double value, double low, double high);
void CheckPositive(const char *key, double value);
void CheckContext(const char *key, int32 frames);
// A negative number stands for none given.
void CheckOptionalContext(const char *key, int32 frames);
void CheckBlockDim(int32 dim, int32 block_dim);

Matrix<float> RandomMatrix(int32 rows, int64 cols, float stddev, Rng *rng);
Vector<float> RandomVector(int32 dim, float mean, float stddev, Rng *rng);
// One row, by param-mean and param-stddev, whose defaults are given.
Matrix<float> RandomRow(ConfigLine *config, int32 dim, float mean, float stddev,
                        Rng *rng);
// If the config has matrix=FILE, reads it and returns true. The last column
// goes to `bias`, unless that is null.
bool ReadParamsFromConfig(ConfigLine *config, Matrix<float> *linear,
                          Vector<float> *bias);

// to += alpha * from. An empty vector of statistics counts as zeros.
void AddStats(double alpha, const Vector<double> &from, Vector<double> *to);
// Multiplies by `scale`; 0 also clears infinities and NaNs.
template <typename Real>
void ScaleOrZero(float scale, Span<Real> values) {
  for (Real &value : values) value = scale == 0.0f ? 0 : value * scale;
}
// Files and Info() give averages, where memory holds sums.
Vector<float> Average(Vector<double> sum, double count);
Vector<double> SumFromAverage(const Vector<float> &average, double count);

std::string JoinIntegers(const std::vector<int32> &values);
// The elements if they are few, otherwise percentiles, mean and deviation.
std::string SummarizeVector(Span<const float> values);
// These print ", NAME-rms=..." and the like.
void PrintDims(std::ostream &os, const Component &component);
void PrintCount(std::ostream &os, double count);
void PrintActivity(std::ostream &os, double count, double repaired_proportion,
                   const Vector<double> &value_sum,
                   const Vector<double> &deriv_sum);
void PrintRms(std::ostream &os, const char *name, const Matrix<float> &params);
void PrintMeanAndStddev(std::ostream &os, const char *name,
                        Span<const float> params);
// The norms of rows and columns too and, from --verbose=2, the singular values.
void PrintMatrixStats(std::ostream &os, const char *name,
                      const Matrix<float> &params);

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
