#pragma once

#include "device/device-buffer.h"
#include "matrix/kaldi-matrix.h"

namespace kaldi {
inline namespace cortado {

// Rows start on 16-byte boundaries, which tensor cores and wide loads need. So
// do those of a copy in 16 bits.
constexpr int32 AlignedStride(int32 cols) { return RoundUpToMultiple(cols, 8); }

// Transfers between matrices of one size and any strides.
void Upload(const Stream &stream, MatrixView<const float> host,
            MatrixView<float> device);
void CopyToHost(const Stream &stream, MatrixView<const float> device,
                MatrixView<float> host);
Matrix<float> ToHost(const Stream &stream, MatrixView<const float> device);

// to = scale * from, or to += scale * from, within the stream's memory. The
// scale is also multiplied by each device scalar that is not null.
void CopyScaled(const Stream &stream, float scale, MatrixView<const float> from,
                MatrixView<float> to);
void AddScaled(const Stream &stream, float scale, MatrixView<const float> from,
               MatrixView<float> to, const float *first_factor = nullptr,
               const float *second_factor = nullptr);
void Fill(const Stream &stream, float value, MatrixView<float> matrix);
void Scale(const Stream &stream, double scale, Span<double> values);

// A float matrix in a stream's memory, with aligned rows.
class DeviceMatrix {
 public:
  DeviceMatrix() = default;
  // Filled with zeros.
  DeviceMatrix(const Stream &stream, int32 rows, int32 cols, const char *owner,
               CallSite site = {});
  // A copy of host data.
  DeviceMatrix(const Stream &stream, MatrixView<const float> host,
               const char *owner, CallSite site = {});

  int32 NumRows() const { return rows_; }
  int32 NumCols() const { return cols_; }
  MatrixView<float> View() const {
    return {data_.Data(), rows_, cols_, AlignedStride(cols_)};
  }
  operator MatrixView<float>() const { return View(); }
  operator MatrixView<const float>() const { return View(); }

 private:
  DeviceBuffer<float> data_;
  int32 rows_ = 0;
  int32 cols_ = 0;
};

}  // namespace cortado
}  // namespace kaldi
