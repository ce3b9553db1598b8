#include "cudamatrix/device-matrix.h"

#include <algorithm>

#include "cudamatrix/kernel-pack.h"
#include "device/kernel.h"

namespace kaldi {
inline namespace cortado {

namespace {

void Transfer(const Stream &stream, MatrixView<const float> from,
              MatrixView<float> to) {
  KALDI_ASSERT(from.rows == to.rows && from.cols == to.cols);
  if (from.Empty()) return;
  const size_t row_bytes = from.cols * sizeof(float);
  if (from.stride == from.cols && to.stride == to.cols)
    return stream.Copy(to.data, from.data, from.rows * row_bytes);
#ifdef __CUDACC__
  if (stream.OnGpu())
    return KALDI_CUDA_CHECK(
        cudaMemcpy2DAsync(to.data, to.stride * sizeof(float), from.data,
                          from.stride * sizeof(float), row_bytes, from.rows,
                          cudaMemcpyDefault, stream.Native()));
#endif
  for (int32 r = 0; r < from.rows; ++r)
    std::copy_n(from.RowData(r), from.cols, to.RowData(r));
}

template <int kWidth>
void AddPacks(const Stream &stream, float scale, MatrixView<const float> from,
              MatrixView<float> to, const float *first_factor,
              const float *second_factor) {
  KALDI_FOR_EACH(
      stream, to.rows, to.cols / kWidth, (int32 r, int32 pack) {
        auto sum = Pack<kWidth>::Load(&to(r, pack * kWidth));
        sum.AddScaled(scale * (first_factor ? *first_factor : 1.0f) *
                          (second_factor ? *second_factor : 1.0f),
                      Pack<kWidth>::Load(&from(r, pack * kWidth)));
        sum.Store(&to(r, pack * kWidth));
      });
}

}  // namespace

void Upload(const Stream &stream, MatrixView<const float> host,
            MatrixView<float> device) {
  Transfer(stream, host, device);
}

void CopyToHost(const Stream &stream, MatrixView<const float> device,
                MatrixView<float> host) {
  Transfer(stream, device, host);
  stream.Wait();
}

Matrix<float> ToHost(const Stream &stream, MatrixView<const float> device) {
  Matrix<float> host(device.rows, device.cols);
  CopyToHost(stream, device, host);
  return host;
}

void CopyScaled(const Stream &stream, float scale, MatrixView<const float> from,
                MatrixView<float> to) {
  KALDI_ASSERT(from.rows == to.rows && from.cols == to.cols);
  KALDI_FOR_EACH(
      stream, to.rows, to.cols,
      (int32 r, int32 c) { to(r, c) = scale * from(r, c); });
}

void AddScaled(const Stream &stream, float scale, MatrixView<const float> from,
               MatrixView<float> to, const float *first_factor,
               const float *second_factor) {
  KALDI_ASSERT(from.rows == to.rows && from.cols == to.cols);
  const bool wide = HoldsWidePacks(from) && HoldsWidePacks(to);
  (wide ? AddPacks<4> : AddPacks<1>)(stream, scale, from, to, first_factor,
                                     second_factor);
}

void Fill(const Stream &stream, float value, MatrixView<float> matrix) {
  KALDI_FOR_EACH(
      stream, matrix.rows, matrix.cols,
      (int32 r, int32 c) { matrix(r, c) = value; });
}

void Scale(const Stream &stream, double scale, Span<double> values) {
  KALDI_FOR_EACH(
      stream, 1, static_cast<int32>(values.size),
      (int32, int32 i) { values[i] *= scale; });
}

DeviceMatrix::DeviceMatrix(const Stream &stream, int32 rows, int32 cols,
                           const char *owner, CallSite site)
    : data_(stream, static_cast<size_t>(rows) * AlignedStride(cols), owner,
            site),
      rows_(rows),
      cols_(cols) {
  data_.SetZero();
}

DeviceMatrix::DeviceMatrix(const Stream &stream, MatrixView<const float> host,
                           const char *owner, CallSite site)
    : DeviceMatrix(stream, host.rows, host.cols, owner, site) {
  Upload(stream, host, View());
}

}  // namespace cortado
}  // namespace kaldi
