// CM2 and CM3 store rows of 16 or 8-bit codes, spread evenly over the matrix's
// range. CM stores four 16-bit codes for each column (its minimum, quartiles
// and maximum) and then columns of bytes, spread evenly between each two of
// those knots. Where float and double are mixed below, the mix decides the
// rounding, and so the bytes.

#include "matrix/compressed-matrix.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/number-text.h"

namespace kaldi {
inline namespace cortado {

namespace {

constexpr std::array<const char *, 3> kFormatTokens = {"CM", "CM2", "CM3"};

using KnotCodes = std::array<uint16, 4>;
using Knots = std::array<float, 4>;
constexpr std::array<int, 4> kByteAtKnot = {0, 64, 192, 255};

// Loops of this fixed length are vectorised at -O2.
constexpr int32 kBlock = 16;

struct Interval {
  float min;
  float range;
};

struct StoredHeader {
  Interval interval;
  int32 rows;
  int32 cols;
};

Interval IntervalFor(MatrixView<const float> matrix, CompressionMethod method) {
  float low = matrix(0, 0), high = low;
  for (int32 r = 0; r < matrix.rows; ++r) {
    for (const float value : matrix.Row(r)) {
      if (!std::isfinite(value))
        KALDI_ERR << "Cannot compress a matrix that holds " << value << " (row "
                  << r << "); fix its source, or turn compression off.";
      low = std::min(low, value);
      high = std::max(high, value);
    }
  }
  if (method == kTwoByteSignedInteger) return {-32768, 65535};
  if (method == kOneByteUnsignedInteger) return {0, 255};
  if (method == kOneByteZeroOne) return {0, 1};
  if (high == low) high = static_cast<float>(low + (1.0 + std::abs(low)));
  if (!std::isfinite(high - low))
    KALDI_ERR << "Cannot compress a matrix with values from " << low << " to "
              << high << "; turn compression off.";
  return {low, high - low};
}

template <typename Code>
Code Quantize(Interval interval, float value) {
  const float fraction =
      std::clamp((value - interval.min) / interval.range, 0.0f, 1.0f);
  return static_cast<Code>(fraction * std::numeric_limits<Code>::max() + 0.499);
}

template <typename Code>
void EncodeEvenly(MatrixView<const float> matrix, Interval interval,
                  std::vector<uint8> *data) {
  data->resize(sizeof(Code) * matrix.rows * matrix.cols);
  uint8 *next = data->data();
  for (int32 r = 0; r < matrix.rows; ++r) {
    for (const float value : matrix.Row(r)) {
      const Code code = Quantize<Code>(interval, value);
      std::memcpy(next, &code, sizeof(code));
      next += sizeof(code);
    }
  }
}

template <typename Code>
void DecodeEvenly(const uint8 *data, Interval interval, MatrixView<float> out) {
  const auto step = static_cast<float>(
      interval.range * (1.0 / std::numeric_limits<Code>::max()));
  Code codes[kBlock] = {};
  for (int32 r = 0; r < out.rows; ++r) {
    for (int32 c = 0; c < out.cols; c += kBlock) {
      const int32 count = std::min(kBlock, out.cols - c);
      std::memcpy(codes, data, count * sizeof(Code));
      data += count * sizeof(Code);
      float values[kBlock];
      for (int32 i = 0; i < kBlock; ++i)
        values[i] = interval.min + codes[i] * step;
      std::copy_n(values, count, &out(r, c));
    }
  }
}

// The code that sorting would put at `rank`. Counting, a byte at a time, has no
// branches to mispredict.
class RankedCodes {
 public:
  explicit RankedCodes(const std::vector<uint16> &codes) : codes_(codes) {
    for (const uint16 code : codes) ++by_high_byte_[code >> 8];
  }

  int operator[](size_t rank) const {
    const int high = Descend(by_high_byte_, &rank);
    Counts by_low_byte{};
    for (const uint16 code : codes_)
      by_low_byte[code & 255] += code >> 8 == high ? 1 : 0;
    return high << 8 | Descend(by_low_byte, &rank);
  }

 private:
  using Counts = std::array<uint32, 256>;

  // The byte that has `rank`, which becomes the rank among those with it.
  static int Descend(const Counts &counts, size_t *rank) {
    int byte = 0;
    while (*rank >= counts[byte]) *rank -= counts[byte++];
    return byte;
  }

  const std::vector<uint16> &codes_;
  Counts by_high_byte_{};
};

// Strictly increasing, so that no segment is empty.
KnotCodes ChooseKnots(const std::vector<uint16> &column) {
  const size_t size = column.size(), quarter = size / 4;
  const std::array<size_t, 4> ranks =
      size >= 5 ? std::array<size_t, 4>{0, quarter, 3 * quarter, size - 1}
                : std::array<size_t, 4>{0, 1, 2, 3};
  const RankedCodes ranked(column);
  KnotCodes codes{};
  for (int k = 0; k < 4; ++k) {
    int code = k == 0 ? 0 : codes[k - 1] + 1;
    if (ranks[k] < size) code = std::max(code, ranked[ranks[k]]);
    codes[k] = static_cast<uint16>(std::min(code, 65532 + k));
  }
  return codes;
}

Knots DecodeKnots(Interval interval, const KnotCodes &codes) {
  constexpr auto kStep = static_cast<float>(1.0 / 65535);
  Knots knots{};
  for (int k = 0; k < 4; ++k)
    knots[k] = interval.min + interval.range * kStep * codes[k];
  return knots;
}

uint8 EncodeBetweenKnots(const Knots &knots, float value) {
  const int k = (value >= knots[1] ? 1 : 0) + (value >= knots[2] ? 1 : 0);
  const int steps = kByteAtKnot[k + 1] - kByteAtKnot[k];
  const float fraction = (value - knots[k]) / (knots[k + 1] - knots[k]);
  // Knots that round to the same float give no finite fraction.
  const float within =
      std::isfinite(fraction) ? std::clamp(fraction, 0.0f, 1.0f) : 0.0f;
  return static_cast<uint8>(kByteAtKnot[k] +
                            static_cast<int>(std::floor(within * steps + 0.5)));
}

void EncodeColumns(MatrixView<const float> matrix, Interval interval,
                   std::vector<uint8> *data) {
  data->resize((sizeof(KnotCodes) + matrix.rows) * matrix.cols);
  uint8 *next = data->data() + sizeof(KnotCodes) * matrix.cols;
  std::vector<uint16> column(matrix.rows);
  for (int32 c = 0; c < matrix.cols; ++c) {
    for (int32 r = 0; r < matrix.rows; ++r)
      column[r] = Quantize<uint16>(interval, matrix(r, c));
    const KnotCodes codes = ChooseKnots(column);
    std::memcpy(data->data() + c * sizeof(codes), codes.data(), sizeof(codes));
    const Knots knots = DecodeKnots(interval, codes);
    for (int32 r = 0; r < matrix.rows; ++r)
      *next++ = EncodeBetweenKnots(knots, matrix(r, c));
  }
}

// The value of each byte. Building this is vectorised, and costs less than
// choosing a segment for each element of a column of typical length.
void TabulateBytes(const Knots &knots, float *values) {
  const auto [low, lower, upper, high] = knots;
  for (int i = 0; i < 64; ++i)
    values[1 + i] =
        low + (lower - low) * static_cast<float>(i + 1) * (1.0f / 64);
  for (int i = 0; i < 128; ++i)
    values[65 + i] =
        lower + (upper - lower) * static_cast<float>(i + 1) * (1.0f / 128);
  const float top_of_middle = values[192];
  for (int i = 0; i < 64; ++i)
    values[192 + i] = static_cast<float>(
        upper + (high - upper) * static_cast<float>(i) * (1.0 / 63));
  values[0] = low;
  values[192] = top_of_middle;
}

// Takes several columns at a time, so that it writes whole cache lines.
void DecodeColumns(const uint8 *data, Interval interval,
                   MatrixView<float> out) {
  const uint8 *bytes = data + sizeof(KnotCodes) * out.cols;
  const size_t rows = out.rows;
  float tables[kBlock][256];
  for (int32 first = 0; first < out.cols; first += kBlock) {
    const int32 count = std::min(kBlock, out.cols - first);
    for (int32 i = 0; i < count; ++i) {
      KnotCodes codes;
      std::memcpy(codes.data(), data + (first + i) * sizeof(codes),
                  sizeof(codes));
      TabulateBytes(DecodeKnots(interval, codes), tables[i]);
    }
    for (int32 r = 0; r < out.rows; ++r) {
      const uint8 *from = bytes + first * rows + r;
      float *to = &out(r, first);
#pragma GCC unroll 8
      for (int32 i = 0; i < count; ++i) to[i] = tables[i][from[i * rows]];
    }
  }
}

// Kaldi follows the header of an empty matrix with four stray zero bytes, which
// it cannot read back. Nothing else that may follow starts with a zero.
void SkipPaddingOfEmptyMatrix(std::istream &is) {
  for (int i = 0; i < 4 && Peek(is, true) == 0; ++i) is.get();
}

}  // namespace

CompressedMatrix::CompressedMatrix(MatrixView<const float> matrix,
                                   CompressionMethod method) {
  if (method < kAutomaticMethod || method > kOneByteZeroOne)
    KALDI_ERR << "There is no compression method " << static_cast<int>(method)
              << "; choose from 1 to 7.";
  if (matrix.Empty()) return;
  // Up to 8 rows, the knots would take more room than they save.
  if (method == kAutomaticMethod)
    method = matrix.rows > 8 ? kSpeechFeature : kTwoByteAuto;
  const Interval interval = IntervalFor(matrix, method);
  min_value_ = interval.min;
  range_ = interval.range;
  rows_ = matrix.rows;
  cols_ = matrix.cols;
  if (method == kSpeechFeature) {
    EncodeColumns(matrix, interval, &data_);
  } else if (method == kTwoByteAuto || method == kTwoByteSignedInteger) {
    format_ = Format::kTwoByte;
    EncodeEvenly<uint16>(matrix, interval, &data_);
  } else {
    format_ = Format::kOneByte;
    EncodeEvenly<uint8>(matrix, interval, &data_);
  }
}

void CompressedMatrix::CopyToMat(MatrixView<float> out) const {
  if (rows_ == 0 && out.Empty()) return;
  KALDI_ASSERT(out.rows == rows_ && out.cols == cols_);
  const Interval interval{min_value_, range_};
  if (format_ == Format::kColumnPercentiles)
    DecodeColumns(data_.data(), interval, out);
  else if (format_ == Format::kTwoByte)
    DecodeEvenly<uint16>(data_.data(), interval, out);
  else
    DecodeEvenly<uint8>(data_.data(), interval, out);
}

CompressedMatrix CompressedMatrix::RowRange(int32 first, int32 count) const {
  CompressedMatrix result;
  if (count == 0) return result;
  KALDI_ASSERT(count > 0 && rows_ > 0);
  result.format_ = format_;
  result.min_value_ = min_value_;
  result.range_ = range_;
  result.rows_ = count;
  result.cols_ = cols_;
  const auto source_row = [&](int32 r) {
    return std::clamp<int64>(int64{first} + r, 0, rows_ - 1);
  };
  if (format_ == Format::kColumnPercentiles) {
    const size_t knot_bytes = sizeof(KnotCodes) * cols_;
    result.data_.resize(knot_bytes + static_cast<size_t>(count) * cols_);
    uint8 *next = std::copy_n(data_.data(), knot_bytes, result.data_.data());
    for (int32 c = 0; c < cols_; ++c) {
      const uint8 *column = data_.data() + knot_bytes + int64{c} * rows_;
      for (int32 r = 0; r < count; ++r) *next++ = column[source_row(r)];
    }
  } else {
    const size_t row_bytes = data_.size() / rows_;
    result.data_.resize(row_bytes * count);
    for (int32 r = 0; r < count; ++r)
      std::memcpy(&result.data_[r * row_bytes],
                  &data_[source_row(r) * row_bytes], row_bytes);
  }
  return result;
}

void CompressedMatrix::Read(std::istream &is, bool binary) {
  if (!binary || Peek(is, binary) != 'C') {
    Matrix<float> matrix;
    matrix.Read(is, binary);
    *this = CompressedMatrix(matrix);
    return;
  }
  const std::string token = ReadToken(is, binary);
  const auto found =
      std::find(kFormatTokens.begin(), kFormatTokens.end(), token);
  if (found == kFormatTokens.end())
    KALDI_ERR << "Expected a compressed matrix but found " << Quoted(token)
              << "; the input is corrupt or of another type.";
  StoredHeader header{};
  ReadBytes(is, &header, sizeof(header));
  if (header.rows < 0 || header.cols < 0)
    KALDI_ERR << "A compressed matrix claims the size " << header.rows << " by "
              << header.cols << "; the input is corrupt.";
  *this = CompressedMatrix();
  if (header.cols == 0) {
    SkipPaddingOfEmptyMatrix(is);
    return;
  }
  const auto format = static_cast<Format>(found - kFormatTokens.begin());
  size_t column_bytes = header.rows;
  if (format == Format::kTwoByte) column_bytes *= 2;
  if (format == Format::kColumnPercentiles) column_bytes += sizeof(KnotCodes);
  std::vector<uint8> data;
  ReadArray(is, column_bytes * header.cols, &data);
  if (header.rows == 0) return;
  format_ = format;
  min_value_ = header.interval.min;
  range_ = header.interval.range;
  rows_ = header.rows;
  cols_ = header.cols;
  data_ = std::move(data);
}

void CompressedMatrix::Write(std::ostream &os, bool binary) const {
  if (!binary) {
    Matrix<float> matrix(rows_, cols_);
    CopyToMat(matrix);
    matrix.Write(os, binary);
    return;
  }
  WriteToken(os, binary, kFormatTokens[static_cast<int>(format_)]);
  const StoredHeader header{{min_value_, range_}, rows_, cols_};
  os.write(reinterpret_cast<const char *>(&header), sizeof(header));
  os.write(reinterpret_cast<const char *>(data_.data()), data_.size());
}

}  // namespace cortado
}  // namespace kaldi
