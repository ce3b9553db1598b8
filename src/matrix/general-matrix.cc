#include "matrix/general-matrix.h"

#include <algorithm>

namespace kaldi {
inline namespace cortado {

namespace {

void CopyRows(MatrixView<const float> from, MatrixView<float> to) {
  if (from.Empty() && to.Empty()) return;
  KALDI_ASSERT(from.rows == to.rows && from.cols == to.cols);
  for (int32 r = 0; r < from.rows; ++r)
    std::copy_n(from.RowData(r), from.cols, to.RowData(r));
}

}  // namespace

int32 GeneralMatrix::NumRows() const {
  return std::visit([](const auto &held) { return held.NumRows(); }, matrix_);
}

int32 GeneralMatrix::NumCols() const {
  return std::visit([](const auto &held) { return held.NumCols(); }, matrix_);
}

void GeneralMatrix::CopyToMat(MatrixView<float> out) const {
  if (Full())
    CopyRows(*Full(), out);
  else if (Compressed())
    Compressed()->CopyToMat(out);
  else
    Sparse()->CopyToMat(out);
}

Matrix<float> GeneralMatrix::ToMatrix() const {
  if (Full()) return *Full();
  Matrix<float> matrix(NumRows(), NumCols());
  CopyToMat(matrix);
  return matrix;
}

void GeneralMatrix::Compress() {
  if (Full() && !Full()->View().Empty()) matrix_ = CompressedMatrix(*Full());
}

GeneralMatrix GeneralMatrix::RowRange(int32 first, int32 count) const {
  if (Compressed()) return Compressed()->RowRange(first, count);
  const int32 rows = NumRows();
  KALDI_ASSERT(count == 0 || (count > 0 && rows > 0));
  const auto source_row = [&](int32 r) {
    return std::clamp(first + r, 0, rows - 1);
  };
  if (Sparse()) {
    SparseMatrix result(NumCols());
    for (int32 r = 0; r < count; ++r)
      result.AppendRow(Sparse()->Row(source_row(r)));
    return result;
  }
  Matrix<float> result(count, NumCols());
  for (int32 r = 0; r < count; ++r)
    std::copy_n(Full()->RowData(source_row(r)), result.NumCols(),
                result.RowData(r));
  return result;
}

void GeneralMatrix::Read(std::istream &is, bool binary) {
  const int first = Peek(is, binary);
  if (binary && first == 'C')
    matrix_.emplace<CompressedMatrix>().Read(is, binary);
  else if (first == (binary ? 'S' : 'r'))
    matrix_.emplace<SparseMatrix>().Read(is, binary);
  else
    matrix_.emplace<Matrix<float>>().Read(is, binary);
}

void GeneralMatrix::Write(std::ostream &os, bool binary) const {
  std::visit([&](const auto &held) { held.Write(os, binary); }, matrix_);
}

GeneralMatrix AppendRows(const std::vector<const GeneralMatrix *> &parts) {
  int32 rows = 0, cols = 0;
  bool all_sparse = true;
  for (const GeneralMatrix *part : parts) {
    if (part->NumRows() == 0) continue;
    if (rows > 0 && part->NumCols() != cols)
      KALDI_ERR << "Cannot stack matrices of " << cols << " and "
                << part->NumCols() << " columns; use inputs of one dimension.";
    rows += part->NumRows();
    cols = part->NumCols();
    all_sparse = all_sparse && part->Sparse();
  }
  if (rows == 0) return {};
  if (all_sparse) {
    SparseMatrix result(cols);
    for (const GeneralMatrix *part : parts)
      for (int32 r = 0; r < part->NumRows(); ++r)
        result.AppendRow(part->Sparse()->Row(r));
    return result;
  }
  Matrix<float> result(rows, cols);
  int32 first = 0;
  for (const GeneralMatrix *part : parts) {
    if (part->NumRows() == 0) continue;
    part->CopyToMat(result.View().RowRange(first, part->NumRows()));
    first += part->NumRows();
  }
  return result;
}

GeneralMatrix ObjectRange<GeneralMatrix>::Extract(const GeneralMatrix &matrix,
                                                  const std::string &range) {
  if (matrix.Full())
    return ObjectRange<Matrix<float>>::Extract(*matrix.Full(), range);
  return ObjectRange<Matrix<float>>::Extract(matrix.ToMatrix(), range);
}

}  // namespace cortado
}  // namespace kaldi
