// The stored forms of vectors and of full, symmetric, sparse and compressed
// matrices.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>

#include "base/random.h"
#include "matrix/general-matrix.h"
#include "matrix/packed-matrix.h"
#include "testing/expect-error.h"

namespace kaldi {
inline namespace cortado {

namespace {

using namespace std::string_literals;

template <typename T>
T Parsed(const std::string &bytes, bool binary = false) {
  std::istringstream is(bytes);
  T object;
  object.Read(is, binary);
  return object;
}

template <typename T>
std::string Written(const T &object, bool binary = false) {
  std::ostringstream os;
  object.Write(os, binary);
  return os.str();
}

Matrix<float> RandomMatrix(int32 rows, int32 cols, Rng *rng) {
  Matrix<float> matrix(rows, cols);
  for (float &value : matrix.Elements()) value = 10 * rng->Uniform() - 3;
  return matrix;
}

// One matrix in each of the forms that a GeneralMatrix holds.
std::vector<GeneralMatrix> EveryForm() {
  Rng rng(1);
  const Matrix<float> full = RandomMatrix(3, 2, &rng);
  return {
      full, CompressedMatrix(full, kSpeechFeature),
      CompressedMatrix(full, kTwoByteAuto),
      CompressedMatrix(full, kOneByteAuto),
      Parsed<SparseMatrix>("rows=3 dim=2 [ 1 5 ] dim=2 [ ] dim=2 [ 0 1 1 2 ]")};
}

TEST(MatrixIoTest, HasKaldisLayout) {
  const auto matrix = Parsed<Matrix<float>>("[1\t2;\r\n 3 4.5]");
  EXPECT_EQ(Written(matrix), " [\n  1 2 \n  3 4.5 ]\n");
  EXPECT_EQ(Written(Parsed<Matrix<float>>("[ 1 ]"), true),
            "FM \x04\x01\0\0\0\x04\x01\0\0\0\0\0\x80\x3f"s);
  EXPECT_EQ(Written(Parsed<Vector<double>>("[ 2 ]"), true),
            "DV \x04\x01\0\0\0\0\0\0\0\0\0\0\x40"s);
  EXPECT_EQ(Written(Parsed<Matrix<float>>("[ 1 2\r 3 4.5 ]")), Written(matrix));
  EXPECT_EQ(Written(Matrix<float>(0, 3)), " [ ]\n");
  EXPECT_EQ(Written(Parsed<Matrix<double>>(Written(matrix, true), true)),
            Written(matrix));
}

TEST(MatrixIoTest, RefusesMalformedText) {
  KALDI_EXPECT_ERROR(Parsed<Matrix<float>>("[ 1 2\n 3 ]"), "Row 2");
  KALDI_EXPECT_ERROR(Parsed<Matrix<float>>("[ 1 2"), "truncated");
  KALDI_EXPECT_ERROR(Parsed<Matrix<float>>("[ 1,5 ]"), "',5'");
  KALDI_EXPECT_ERROR(Parsed<Vector<float>>("[ 1\n 2 ]"), "found a matrix");
}

TEST(MatrixIoTest, AbsurdSizesAreTruncationsNotAllocations) {
  const std::string most = "\xff\xff\xff\x7f";
  for (const std::string &header :
       {"DM \x04" + most + "\x04" + most, "CM2 ........" + most + most,
        "SM \x04" + most})
    KALDI_EXPECT_ERROR(Parsed<GeneralMatrix>(header, true), "truncated");
}

TEST(MatrixIoTest, EveryFormRoundTripsAndEveryPrefixIsRefused) {
  for (const GeneralMatrix &matrix : EveryForm()) {
    const std::string bytes = Written(matrix, true);
    EXPECT_EQ(Written(Parsed<GeneralMatrix>(bytes, true), true), bytes);
    EXPECT_EQ(Written(Parsed<GeneralMatrix>(Written(matrix))), Written(matrix));
    for (size_t size = 0; size < bytes.size(); ++size)
      KALDI_EXPECT_ERROR(Parsed<GeneralMatrix>(bytes.substr(0, size), true),
                         "truncated");
  }
}

TEST(MatrixIoTest, RangesIncludeBothEnds) {
  const auto part = [](const char *range) {
    return Written(ObjectRange<Matrix<float>>::Extract(
        Parsed<Matrix<float>>("[ 1 2; 3 4; 5 6 ]"), range));
  };
  EXPECT_EQ(part("1:1"), " [\n  3 4 ]\n");
  EXPECT_EQ(part(":,1:1"), " [\n  2 \n  4 \n  6 ]\n");
  EXPECT_EQ(part("2:5"), part("2:2"));
  for (const char *range : {"2:6", "3:3", "1:0", "-1:1", "1", "a:b"})
    KALDI_EXPECT_ERROR(part(range), range);
  KALDI_EXPECT_ERROR(part(":,0:2"), "not within 0:1");
}

TEST(MatrixIoTest, SymmetricMatricesStoreOneTriangle) {
  const auto matrix = Parsed<Matrix<double>>("[ 1 2; 2 3 ]");
  for (const bool binary : {false, true}) {
    std::stringstream stream;
    WriteSymmetricMatrix(stream, binary, matrix);
    EXPECT_EQ(stream.str().substr(0, 11),
              binary ? "DP \x04\x02\0\0\0\0\0\0"s : "[\n1 \n2 3 ]\n");
    Matrix<float> read;
    ReadSymmetricMatrix(stream, binary, &read);
    EXPECT_EQ(Written(read), Written(matrix));
  }
}

TEST(SparseMatrixTest, SortsMergesAndChecksColumns) {
  EXPECT_EQ(Written(Parsed<SparseMatrix>("rows=1 dim=4 [ 3 1 0 2 3 0.5 1 0 ]")),
            "rows=1 dim=4 [ 0 2 3 1.5 ] \n");
  KALDI_EXPECT_ERROR(Parsed<SparseMatrix>("rows=1 dim=4 [ 4 1 ]"), "index 4");
}

TEST(CompressedMatrixTest, ErrorIsWithinHalfAStep) {
  // The values span 10; a segment between two knots has at least 63 steps.
  const std::pair<CompressionMethod, float> steps[] = {
      {kSpeechFeature, 10.0f / 63},
      {kTwoByteAuto, 10.0f / 65535},
      {kTwoByteSignedInteger, 1.0f},
      {kOneByteAuto, 10.0f / 255}};
  Rng rng(2);
  for (int trial = 0; trial < 40; ++trial) {
    const Matrix<float> matrix =
        RandomMatrix(rng.Int(1, 20), rng.Int(1, 40), &rng);
    for (const auto &[method, step] : steps) {
      Matrix<float> error =
          GeneralMatrix(CompressedMatrix(matrix, method)).ToMatrix();
      error.AddMat(-1, matrix);
      for (const float value : error.Elements())
        ASSERT_LE(std::abs(value), 0.52f * step) << method;
    }
  }
}

TEST(CompressedMatrixTest, KnotsAreTheExtremesAndQuartiles) {
  Rng rng(3);
  for (const int32 rows : {5, 9, 100, 3001}) {
    // Distinct codes, over the whole range.
    std::vector<int32> codes(rows, 65535);
    for (int32 r = 0; r + 1 < rows; ++r)
      codes[r] = r == 0 ? 0 : codes[r - 1] + rng.Int(1, 65000 / rows);
    std::vector<int32> shuffled = codes;
    rng.Shuffle(&shuffled);
    Matrix<float> column(rows, 1);
    std::copy(shuffled.begin(), shuffled.end(), column.Data());
    const std::string bytes =
        Written(CompressedMatrix(column, kSpeechFeature), true);
    std::array<uint16, 4> knots{};
    std::memcpy(knots.data(), &bytes[bytes.size() - rows - sizeof(knots)],
                sizeof(knots));
    EXPECT_EQ(knots[0], 0);
    EXPECT_EQ(knots[1], codes[rows / 4]);
    EXPECT_EQ(knots[2], codes[rows / 4 * 3L]);
    EXPECT_EQ(knots[3], 65535);
  }
}

TEST(CompressedMatrixTest, ChoosesTheFormatBySize) {
  EXPECT_EQ(Written(CompressedMatrix(Matrix<float>(8, 2)), true).substr(0, 3),
            "CM2");
  EXPECT_EQ(Written(CompressedMatrix(Matrix<float>(9, 2)), true).substr(0, 3),
            "CM ");
}

TEST(CompressedMatrixTest, RefusesNan) {
  KALDI_EXPECT_ERROR(Parsed<CompressedMatrix>("[ 1 nan ]"), "holds nan");
}

TEST(GeneralMatrixTest, RowRangesRepeatTheEdgesAndStackAgain) {
  for (const GeneralMatrix &matrix : EveryForm()) {
    const GeneralMatrix head = matrix.RowRange(-1, 2),
                        tail = matrix.RowRange(1, 3);
    EXPECT_EQ(head.Compressed() != nullptr, matrix.Compressed() != nullptr);
    const GeneralMatrix stacked = AppendRows({&head, &tail});
    EXPECT_EQ(stacked.Sparse() != nullptr, matrix.Sparse() != nullptr);
    const Matrix<float> whole = matrix.ToMatrix(), result = stacked.ToMatrix();
    ASSERT_EQ(result.NumRows(), 5);
    for (int32 r = 0; r < 5; ++r)
      for (int32 c = 0; c < 2; ++c)
        EXPECT_EQ(result(r, c), whole(std::clamp(r - 1, 0, 2), c));
  }
}

}  // namespace

}  // namespace cortado
}  // namespace kaldi
