// Matrix products on a stream: cuBLASLt on the GPU, OpenBLAS on the CPU.

#pragma once

#include <memory>

#include "cudamatrix/any-matrix.h"
#include "device/stream.h"
#include "matrix/matrix-view.h"

namespace kaldi {
inline namespace cortado {

// How the GPU multiplies floats. The CPU multiplies them as kFloat32.
enum class MatmulPrecision {
  kFloat32,
  kTensorFloat32,  // 10-bit mantissas on tensor cores, float sums
  // A trained network's layers also store their weights and outputs with such
  // mantissas (cudamatrix/half-layer.h), on either device. Products of floats
  // are as for kTensorFloat32.
  kFloat16,
  // In training, layers store their outputs and derivatives as bfloats, and
  // multiply by a copy of their weights in bfloats, on either device. Products
  // of floats are as for kTensorFloat32.
  kBfloat16,
};

// Loads cuBLASLt, which takes a while. A program may call this early on another
// thread; otherwise the first product on the GPU does, and reports any failure.
void PreloadGpuBlas();

// Holds one stream's workspace and algorithm choices. One thread at a time.
class Blas {
 public:
  static constexpr size_t kGpuWorkspaceBytes = size_t{20} << 20;
  static constexpr const char *kWorkspaceOwner = "matrix product workspace";

  Blas(const Stream &stream, MatmulPrecision precision);
  ~Blas();

  const Stream &GetStream() const { return stream_; }

  // c = alpha * op(a) * op(b) + beta * c. With beta 0, c is not read.
  void Gemm(float alpha, MatrixView<const float> a, MatrixTransposeType trans_a,
            MatrixView<const float> b, MatrixTransposeType trans_b, float beta,
            MatrixView<float> c) {
    Gemm(precision_, alpha, a, trans_a, b, trans_b, beta, c);
  }
  // The same, at another precision than this object's.
  void Gemm(MatmulPrecision precision, float alpha, MatrixView<const float> a,
            MatrixTransposeType trans_a, MatrixView<const float> b,
            MatrixTransposeType trans_b, float beta, MatrixView<float> c);

  // The same for factors that are both floats or both bfloats. With the second,
  // `c` may be either, and sums are still in float.
  void MixedGemm(float alpha, AnyMatrix a, MatrixTransposeType trans_a,
                 AnyMatrix b, MatrixTransposeType trans_b, float beta,
                 AnyMatrix c);

  MatmulPrecision Precision() const { return precision_; }

 private:
  struct Gpu;
  const Stream &stream_;
  MatmulPrecision precision_;
  std::unique_ptr<Gpu> gpu_;
};

}  // namespace cortado
}  // namespace kaldi
