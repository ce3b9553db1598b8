#include "device/gpu-program.h"

#include <future>
#include <utility>

#include "device/cu-device.h"
#include "util/parse-options.h"
#include "util/program.h"
#include "util/stop-signal.h"

namespace kaldi {
inline namespace cortado {

namespace {

void ReportAndReset() {
  CuDevice::Instantiate().PrintProfile();
  CuDevice::Instantiate().Shutdown(CuDevice::kResetContext);
}

}  // namespace

GpuProgram::GpuProgram(OptionsItf *options, std::string default_use_gpu)
    : options_(options),
      default_use_gpu_(std::move(default_use_gpu)),
      use_gpu_(default_use_gpu_) {
  options->Register("use-gpu", &use_gpu_,
                    "yes, no, optional (the CPU if there is no GPU) or wait "
                    "(for a GPU, and later for its memory)");
  options->Register(
      "cuda-device", &card_,
      "Which of the visible cards to use, from 0; -1 for the least busy");
  RegisterTensorFloat32Flags(options, &use_tensor_cores_, &use_tf32_compute_);
  RegisterCuAllocatorOptions(options);
}

DeviceKind GpuProgram::SelectDevice() {
  CuDevice &device = CuDevice::Instantiate();
  const bool fall_back = !device.BuiltWithCuda() && use_gpu_ != "no" &&
                         !WasGiven("use-gpu", use_gpu_ != default_use_gpu_);
  if (MayUseGpu() && device.BuiltWithCuda()) {
    constexpr double kGraceSeconds = 2;
    DeferStopSignals(kGraceSeconds, [&device] {
      device.Shutdown(CuDevice::kResetContext, CuDevice::kBuffersMayRemain);
    });
    AddProgramExitHook(ReportAndReset);
  }
  device.SelectGpuId(fall_back ? "optional" : use_gpu_, card_);
  if (MayUseGpu() && device.Enabled()) return DeviceKind::kGpu;
  ObeyStopSignals();
  return DeviceKind::kCpu;
}

void GpuProgram::ShutDownWhile(const std::function<void()> &finish) const {
  const std::future<void> reset =
      MayUseGpu() ? std::async(std::launch::async, ReportAndReset)
                  : std::future<void>();
  finish();
}

bool GpuProgram::WasGiven(const std::string &flag,
                          bool differs_from_default) const {
  const auto *parser = dynamic_cast<const ParseOptions *>(options_);
  return parser ? parser->WasGiven(flag) : differs_from_default;
}

std::optional<bool> GpuProgram::UseTensorCores() const {
  if (!WasGiven("cuda-use-tensor-cores", use_tensor_cores_))
    return std::nullopt;
  return use_tensor_cores_;
}

std::optional<bool> GpuProgram::UseTf32Compute() const {
  if (!WasGiven("cuda-use-tf32-compute", use_tf32_compute_))
    return std::nullopt;
  return use_tf32_compute_;
}

bool GpuProgram::WantsTensorFloat32(bool by_default) const {
  if (!UseTensorCores() && !UseTf32Compute()) return by_default;
  return use_tensor_cores_ || use_tf32_compute_;
}

}  // namespace cortado
}  // namespace kaldi
