#include "feat/paste-frames.h"

namespace kaldi {
inline namespace cortado {

Matrix<float> PasteFrames(const std::vector<MatrixView<const float>> &parts) {
  int32 rows = parts.front().rows, cols = 0;
  for (const MatrixView<const float> &part : parts) {
    rows = std::min(rows, part.rows);
    cols += part.cols;
  }
  Matrix<float> whole(rows, cols);
  for (int32 t = 0; t < whole.NumRows(); ++t) {
    float *out = whole.RowData(t);
    for (const MatrixView<const float> &part : parts)
      out = std::copy_n(part.RowData(t), part.cols, out);
  }
  return whole;
}

}  // namespace cortado
}  // namespace kaldi
