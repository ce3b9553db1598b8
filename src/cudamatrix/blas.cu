#include "cudamatrix/blas.h"

#include "cudamatrix/device-matrix.h"
#include "cudamatrix/fixed-strips.h"
#include "cudamatrix/gpu-startup.h"
#include "device/cpu-threads.h"
#include "device/cu-device.h"
#include "matrix/few-rows-product.h"
#include "matrix/linear-algebra.h"

#ifdef __CUDACC__
#include <cublasLt.h>
#include <dlfcn.h>

#include <array>
#include <map>
#include <mutex>
#include <string>
#endif

namespace kaldi {
inline namespace cortado {

#ifdef __CUDACC__

namespace {

// cuBLASLt is hundreds of megabytes, so it is loaded when a GPU is used rather
// than linked: programs start quickly, and run where it is not installed.
class LtLibrary {
  const std::string name_ =
      "libcublasLt.so." + std::to_string(CUBLAS_VER_MAJOR);
  void *const library_ = dlopen(name_.c_str(), RTLD_LAZY | RTLD_LOCAL);

 public:
  static const LtLibrary &Get() {
    static const LtLibrary library;
    return library;
  }
  void Require() const {
    if (!library_)
      KALDI_ERR << "Cannot load " << name_
                << "; add the CUDA Toolkit's library folder to "
                   "LD_LIBRARY_PATH, install the wheel's [cuda] extra, or pass "
                   "--use-gpu=no.";
  }

#define KALDI_LT_FUNCTION(name)                    \
  decltype(&cublasLt##name) const name =           \
      reinterpret_cast<decltype(&cublasLt##name)>( \
          library_ ? dlsym(library_, "cublasLt" #name) : nullptr)
  KALDI_LT_FUNCTION(Create);
  KALDI_LT_FUNCTION(Destroy);
  KALDI_LT_FUNCTION(GetStatusString);
  KALDI_LT_FUNCTION(Matmul);
  KALDI_LT_FUNCTION(MatmulAlgoGetHeuristic);
  KALDI_LT_FUNCTION(MatmulDescInit_internal);
  KALDI_LT_FUNCTION(MatmulDescSetAttribute);
  KALDI_LT_FUNCTION(MatmulPreferenceInit_internal);
  KALDI_LT_FUNCTION(MatmulPreferenceSetAttribute);
  KALDI_LT_FUNCTION(MatrixLayoutInit_internal);
#undef KALDI_LT_FUNCTION
};

void Check(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS)
    KALDI_ERR << "A matrix product failed in cuBLASLt: "
              << LtLibrary::Get().GetStatusString(status);
}

// One handle for all streams. Destroying it waits for the whole card, so it is
// kept until the device is shut down, and no longer than its users after that.
std::shared_ptr<cublasLtContext> SharedHandle() {
  static std::mutex mutex;
  static std::weak_ptr<cublasLtContext> current;
  const std::lock_guard<std::mutex> lock(mutex);
  std::shared_ptr<cublasLtContext> handle = current.lock();
  if (!handle) {
    const LtLibrary &lt = LtLibrary::Get();
    lt.Require();
    cublasLtHandle_t created = nullptr;
    Check(lt.Create(&created));
    handle.reset(created, lt.Destroy);
    current = handle;
    CuDevice::Instantiate().AtShutdown([handle] {});
  }
  return handle;
}

// What an algorithm may assume of a matrix's address, in bytes.
uint32 AlignmentOf(const AnyMatrix &matrix) {
  const auto bits = reinterpret_cast<std::uintptr_t>(matrix.data) |
                    size_t{1} * matrix.stride * BytesOf(matrix.element) | 16;
  return static_cast<uint32>(bits & ~(bits - 1));
}

// cuBLASLt is column-major, so it is asked for c' = op(b)' * op(a)'. The
// operands are in its order: b, a, c.
struct GemmCall {
  std::array<AnyMatrix, 3> operands;
  std::array<MatrixTransposeType, 2> transposes;
  MatmulPrecision precision;

  using Key = std::array<int32, 18>;
  Key Shape() const {
    Key key = {transposes[0], transposes[1], static_cast<int32>(precision)};
    auto next = key.begin() + 3;
    for (const auto &operand : operands)
      for (const int32 value : {operand.rows, operand.cols, operand.stride,
                                static_cast<int32>(operand.element),
                                static_cast<int32>(AlignmentOf(operand))})
        *next++ = value;
    return key;
  }
};

struct Algorithm {
  cublasLtMatmulDescOpaque_t operation;
  std::array<cublasLtMatrixLayoutOpaque_t, 3> layouts;
  cublasLtMatmulHeuristicResult_t choice;
};

// Each layer has its own number of rows, and each kernel of bfloats takes
// cuBLASLt milliseconds to load. So similar numbers get the same kernel.
std::array<AnyMatrix, 3> WithTypicalRows(const GemmCall &product) {
  auto [b, a, c] = product.operands;
  if (a.element == Element::kFloat || a.rows <= 1024) return product.operands;
  int32 step = 1;
  while (4 * step < a.rows) step *= 2;
  const int32 rows = RoundUpToMultiple(a.rows, step);
  if (product.transposes[1] == kNoTrans)
    a.rows = c.rows = rows;
  else if (product.transposes[0] == kNoTrans)
    a.rows = b.rows = rows;
  return {b, a, c};
}

Algorithm ChooseAlgorithm(cublasLtHandle_t handle, const GemmCall &product,
                          uint64 workspace_bytes) {
  const LtLibrary &lt = LtLibrary::Get();
  Algorithm algorithm;
  const cublasComputeType_t compute =
      product.precision == MatmulPrecision::kFloat32 ||
              product.operands[0].element != Element::kFloat
          ? CUBLAS_COMPUTE_32F
          : CUBLAS_COMPUTE_32F_FAST_TF32;
  Check(lt.MatmulDescInit_internal(
      &algorithm.operation, sizeof(algorithm.operation), compute, CUDA_R_32F));
  for (int i = 0; i < 2; ++i) {
    const cublasOperation_t transpose =
        product.transposes[i] == kTrans ? CUBLAS_OP_T : CUBLAS_OP_N;
    Check(lt.MatmulDescSetAttribute(
        &algorithm.operation,
        i == 0 ? CUBLASLT_MATMUL_DESC_TRANSA : CUBLASLT_MATMUL_DESC_TRANSB,
        &transpose, sizeof(transpose)));
  }
  cublasLtMatmulPreferenceOpaque_t preference;
  Check(lt.MatmulPreferenceInit_internal(&preference, sizeof(preference)));
  const auto prefer = [&](cublasLtMatmulPreferenceAttributes_t what,
                          auto value) {
    Check(lt.MatmulPreferenceSetAttribute(&preference, what, &value,
                                          sizeof(value)));
  };
  prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, workspace_bytes);
  // Partial sums are never kept in a result of bfloats.
  if (product.operands[2].element != Element::kFloat)
    prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
           uint32{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES,
         AlignmentOf(product.operands[0]));
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
         AlignmentOf(product.operands[1]));
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES,
         AlignmentOf(product.operands[2]));
  prefer(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES,
         AlignmentOf(product.operands[2]));
  auto &layouts = algorithm.layouts;
  const auto describe = [&](const std::array<AnyMatrix, 3> &operands) {
    for (int i = 0; i < 3; ++i)
      Check(lt.MatrixLayoutInit_internal(
          &layouts[i], sizeof(layouts[i]),
          operands[i].element == Element::kFloat ? CUDA_R_32F : CUDA_R_16BF,
          operands[i].cols, operands[i].rows, operands[i].stride));
  };
  describe(WithTypicalRows(product));
  int found = 0;
  Check(lt.MatmulAlgoGetHeuristic(handle, &algorithm.operation, &layouts[0],
                                  &layouts[1], &layouts[2], &layouts[2],
                                  &preference, 1, &algorithm.choice, &found));
  if (found == 0) Check(CUBLAS_STATUS_NOT_SUPPORTED);
  describe(product.operands);
  return algorithm;
}

}  // namespace

struct Blas::Gpu {
  static constexpr size_t kWorkspaceBytes = kGpuWorkspaceBytes;
  static constexpr size_t kMaxRemembered = 4096;

  explicit Gpu(const Stream &stream)
      : workspace(stream, kWorkspaceBytes, kWorkspaceOwner) {}

  void Multiply(const Stream &stream, const GemmCall &product, float alpha,
                float beta) {
    void *const result = product.operands[2].data;
    const cudaStream_t native = stream.Native();
    if (!handle) handle = SharedHandle();
    if (algorithms.size() > kMaxRemembered) algorithms.clear();
    const GemmCall::Key key = product.Shape();
    auto known = algorithms.find(key);
    if (known == algorithms.end())
      known = algorithms
                  .emplace(key, ChooseAlgorithm(handle.get(), product,
                                                kWorkspaceBytes))
                  .first;
    Algorithm &algorithm = known->second;
    auto &layouts = algorithm.layouts;
    Check(LtLibrary::Get().Matmul(
        handle.get(), &algorithm.operation, &alpha, product.operands[0].data,
        &layouts[0], product.operands[1].data, &layouts[1], &beta, result,
        &layouts[2], result, &layouts[2], &algorithm.choice.algo,
        workspace.Data(), kWorkspaceBytes, native));
  }

  DeviceBuffer<uint8> workspace;
  std::shared_ptr<cublasLtContext> handle;
  std::map<GemmCall::Key, Algorithm> algorithms;
};

void PreloadGpuBlas() { LtLibrary::Get(); }

std::vector<std::future<void>> WarmUpGpuBlas(const Stream &stream,
                                             MatmulPrecision precision) {
  if (!stream.OnGpu()) return {};
  std::vector<std::future<void>> tasks;
  const auto start = [&](Element factors, Element result, int32 size) {
    tasks.push_back(std::async(std::launch::async, [=, &stream] {
      stream.Native();  // makes its card current
      const AnyMatrix factor(nullptr, size, size, size, factors);
      ChooseAlgorithm(SharedHandle().get(),
                      {{factor, factor, {nullptr, size, size, size, result}},
                       {kTrans, kNoTrans},
                       precision},
                      Blas::kGpuWorkspaceBytes);
    }));
  };
  start(Element::kFloat, Element::kFloat, 128);
  if (precision != MatmulPrecision::kBfloat16) return tasks;
  start(Element::kBfloat, Element::kBfloat, 1024);
  start(Element::kBfloat, Element::kFloat, 1024);
  return tasks;
}

#else

struct Blas::Gpu {
  explicit Gpu(const Stream & /*stream*/) {}
};

void PreloadGpuBlas() {}

std::vector<std::future<void>> WarmUpGpuBlas(const Stream &, MatmulPrecision) {
  return {};
}

#endif

Blas::Blas(const Stream &stream, MatmulPrecision precision)
    : stream_(stream),
      precision_(precision),
      gpu_(stream.OnGpu() ? std::make_unique<Gpu>(stream) : nullptr) {}

Blas::~Blas() = default;

void Blas::Gemm([[maybe_unused]] MatmulPrecision precision, float alpha,
                MatrixView<const float> a, MatrixTransposeType trans_a,
                MatrixView<const float> b, MatrixTransposeType trans_b,
                float beta, MatrixView<float> c) {
  const int32 depth = trans_a == kTrans ? a.rows : a.cols;
  KALDI_ASSERT(c.rows == (trans_a == kTrans ? a.cols : a.rows));
  KALDI_ASSERT(c.cols == (trans_b == kTrans ? b.rows : b.cols));
  KALDI_ASSERT(depth == (trans_b == kTrans ? b.cols : b.rows));
  if (c.Empty()) return;
  if (depth == 0)
    return beta == 0 ? Fill(stream_, 0, c) : CopyScaled(stream_, beta, c, c);
#ifdef __CUDACC__
  if (gpu_)
    return gpu_->Multiply(stream_, {{b, a, c}, {trans_b, trans_a}, precision},
                          alpha, beta);
#endif
  // Threads take strips across the longer side of `c`, since each must read all
  // of one factor.
  constexpr int32 kStrip = 16, kProductsInAnOperation = 16;
  const bool by_rows = c.rows >= c.cols;
  const bool has_few_rows = !by_rows && trans_a == kNoTrans &&
                            trans_b == kTrans && PrefersFewRowsProduct(c.rows);
  const int32 length = std::max(c.rows, c.cols);
  const auto multiply = [&](int32 start, int32 end) {
    const auto part = [&](auto matrix, bool of_rows) {
      const int32 count = std::min(end, length) - start;
      return of_rows ? matrix.RowRange(start, count)
                     : matrix.ColRange(start, count);
    };
    if (has_few_rows)
      return FewRowsProduct(alpha, a, part(b, true), beta, part(c, false));
    kaldi::Gemm(alpha, by_rows ? part(a, trans_a != kTrans) : a, trans_a,
                by_rows ? b : part(b, trans_b == kTrans), trans_b, beta,
                part(c, by_rows));
  };
  constexpr int32 kMostFixed = 16, kNarrowestFixed = 192;
  const bool is_fixed = FixedStrips::AreWanted();
  const int32 num_fixed = std::clamp(length / kNarrowestFixed, 1, kMostFixed);
  const int32 strip =
      kStrip * (is_fixed ? DivideRoundingUp(length, kStrip * num_fixed) : 1);
  CpuThreads::Share(
      DivideRoundingUp(length, strip),
      int64{depth} * std::min(c.rows, c.cols) * strip / kProductsInAnOperation,
      [&](int32 first, int32 end) {
        for (const int32 step = is_fixed ? 1 : end - first; first < end;
             first += step)
          multiply(first * strip, (first + step) * strip);
      });
}

void Blas::MixedGemm(float alpha, AnyMatrix a, MatrixTransposeType trans_a,
                     AnyMatrix b, MatrixTransposeType trans_b, float beta,
                     AnyMatrix c) {
  KALDI_ASSERT(a.element == b.element);
  if (a.element == Element::kFloat) {
    KALDI_ASSERT(c.element == Element::kFloat);
    return Gemm(alpha, a.As<float>(), trans_a, b.As<float>(), trans_b, beta,
                c.As<float>());
  }
#ifdef __CUDACC__
  if (gpu_)
    return gpu_->Multiply(stream_, {{b, a, c}, {trans_b, trans_a}, precision_},
                          alpha, beta);
#endif
  const auto in_floats = [this](const AnyMatrix &matrix) {
    Matrix<float> floats(matrix.rows, matrix.cols);
    Convert(stream_, matrix, floats.View());
    return floats;
  };
  Matrix<float> result = in_floats(c);
  Gemm(alpha, in_floats(a), trans_a, in_floats(b), trans_b, beta, result);
  Convert(stream_, result.View(), c);
}

}  // namespace cortado
}  // namespace kaldi
