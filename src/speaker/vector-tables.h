// Tables of i-vectors or x-vectors. A vector that is empty or not finite is an
// error, and errors name the table and the key.

#pragma once

#include <functional>
#include <string>
#include <vector>

#include "matrix/kaldi-matrix.h"

namespace kaldi {
inline namespace cortado {

// Throws unless `vector` has the dimension `dim` of `other`, such as "the
// mean".
void RequireDim(Span<const float> vector, int32 dim, const std::string &other);

// Returns the number of vectors.
int64 ForEachVector(const std::string &rspecifier,
                    const std::function<void(const std::string &key,
                                             const Vector<float> &)> &visit);
// Writes each after `edit` has changed it, and returns their number.
int64 EditVectors(const std::string &rspecifier, const std::string &wspecifier,
                  const std::function<void(Vector<float> *)> &edit);
// Multiplies each by the matrix in a file, whose extra column, if any, is an
// offset.
int64 TransformVectors(const std::string &matrix_rxfilename,
                       const std::string &rspecifier,
                       const std::string &wspecifier);

enum class IfAbsent { kSkip, kFail };
// Visits each group of a table such as spk2utt, unless it has no vectors.
void ForEachGroupOfVectors(
    const std::string &groups_rspecifier, const std::string &vectors_rspecifier,
    IfAbsent if_absent,
    const std::function<void(const std::string &group,
                             const std::vector<Vector<float>> &)> &visit);

class VectorMean {
 public:
  // Throws if the dimension changes.
  void Add(Span<const float> vector);
  int32 Count() const { return count_; }
  Vector<double> Mean() const;

 private:
  int32 count_ = 0;
  Vector<double> sum_;
};

}  // namespace cortado
}  // namespace kaldi
