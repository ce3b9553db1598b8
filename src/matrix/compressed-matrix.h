#pragma once

#include <iosfwd>
#include <vector>

#include "matrix/kaldi-matrix.h"

namespace kaldi {
inline namespace cortado {

// The numbers are those of --compression-method.
enum CompressionMethod {
  kAutomaticMethod = 1,
  kSpeechFeature = 2,
  kTwoByteAuto = 3,
  kTwoByteSignedInteger = 4,
  kOneByteAuto = 5,
  kOneByteUnsignedInteger = 6,
  kOneByteZeroOne = 7,
};

// A matrix quantised to one or two bytes an element (CM, CM2 and CM3).
class CompressedMatrix {
 public:
  CompressedMatrix() = default;
  // Throws if `matrix` is not finite.
  explicit CompressedMatrix(MatrixView<const float> matrix,
                            CompressionMethod method = kAutomaticMethod);

  int32 NumRows() const { return rows_; }
  int32 NumCols() const { return cols_; }
  // `out` has this matrix's size and any stride.
  void CopyToMat(MatrixView<float> out) const;
  // Rows `first` to `first + count - 1` without requantising. Rows outside the
  // matrix repeat its first or last.
  CompressedMatrix RowRange(int32 first, int32 count) const;

  // Reading an uncompressed matrix compresses it. Text is never compressed.
  void Read(std::istream &is, bool binary);
  void Write(std::ostream &os, bool binary) const;

 private:
  enum class Format { kColumnPercentiles, kTwoByte, kOneByte };

  Format format_ = Format::kColumnPercentiles;
  float min_value_ = 0;
  float range_ = 0;
  int32 rows_ = 0;
  int32 cols_ = 0;
  std::vector<uint8> data_;  // as in the file, after the global header
};

}  // namespace cortado
}  // namespace kaldi
