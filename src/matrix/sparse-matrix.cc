#include "matrix/sparse-matrix.h"

#include <algorithm>

#include "base/number-text.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

namespace {

// Reads a text token such as "rows=3".
int32 ReadNamedCount(std::istream &is, std::string_view prefix) {
  const std::string token = ReadToken(is, false);
  int32 count = 0;
  if (!StartsWith(token, prefix) ||
      !ParseNumber(token.substr(prefix.size()), &count) || count < 0)
    KALDI_ERR << "Expected " << prefix << "N in a sparse matrix but found "
              << Quoted(token) << "; the input is corrupt or of another type.";
  return count;
}

// Returns the row's dimension.
int32 ReadRow(std::istream &is, bool binary,
              std::vector<SparseMatrix::Element> *row) {
  row->clear();
  const auto read_element = [&] {
    const auto column = ReadBasicType<int32>(is, binary);
    row->emplace_back(column, ReadBasicType<float>(is, binary));
  };
  if (binary) {
    ExpectToken(is, binary, "SV");
    const int32 dim = ReadCount(is, binary, "dimension");
    for (int32 left = ReadCount(is, binary, "number of elements"); left > 0;
         --left)
      read_element();
    return dim;
  }
  const int32 dim = ReadNamedCount(is, "dim=");
  ExpectToken(is, binary, "[");
  while (Peek(is, binary) != ']') read_element();
  is.get();
  return dim;
}

}  // namespace

void SparseMatrix::AppendRow(Span<const Element> row) {
  for (const Element &element : row)
    if (element.first < 0 || element.first >= cols_)
      KALDI_ERR << "The index " << element.first
                << " is outside a sparse matrix of " << cols_
                << " columns; check that the dimension matches the labels.";
  const auto first = elements_.insert(elements_.end(), row.begin(), row.end());
  std::sort(first, elements_.end());
  auto kept = first;
  for (auto next = first; next != elements_.end();) {
    Element sum = *next++;
    while (next != elements_.end() && next->first == sum.first)
      sum.second += next++->second;
    if (sum.second != 0) *kept++ = sum;
  }
  elements_.erase(kept, elements_.end());
  row_starts_.push_back(elements_.size());
}

void SparseMatrix::CopyToMat(MatrixView<float> out) const {
  KALDI_ASSERT(out.rows == NumRows() && out.cols == cols_);
  for (int32 r = 0; r < out.rows; ++r) {
    std::fill_n(out.RowData(r), cols_, 0.0f);
    for (const auto &[column, value] : Row(r)) out(r, column) = value;
  }
}

void SparseMatrix::Read(std::istream &is, bool binary) {
  if (binary) ExpectToken(is, binary, "SM");
  const int32 rows = binary ? ReadCount(is, binary, "number of rows")
                            : ReadNamedCount(is, "rows=");
  *this = SparseMatrix();
  std::vector<Element> row;
  for (int32 r = 0; r < rows; ++r) {
    const int32 dim = ReadRow(is, binary, &row);
    if (r == 0) cols_ = dim;
    if (dim != cols_)
      KALDI_ERR << "A sparse matrix has rows of dimension " << cols_ << " and "
                << dim << "; the input is corrupt.";
    AppendRow(row);
  }
}

void SparseMatrix::Write(std::ostream &os, bool binary) const {
  if (binary) {
    WriteToken(os, binary, "SM");
    WriteBasicType(os, binary, NumRows());
  } else {
    os << "rows=" << NumRows() << ' ';
  }
  for (int32 r = 0; r < NumRows(); ++r) {
    if (binary) {
      WriteToken(os, binary, "SV");
      WriteBasicType(os, binary, cols_);
      WriteBasicType(os, binary, static_cast<int32>(Row(r).size));
    } else {
      os << "dim=" << cols_ << " [ ";
    }
    for (const auto &[column, value] : Row(r)) {
      WriteBasicType(os, binary, column);
      WriteBasicType(os, binary, value);
    }
    if (!binary) os << "] ";
  }
  if (!binary) os << '\n';
}

}  // namespace cortado
}  // namespace kaldi
