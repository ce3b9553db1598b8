#include "cudamatrix/gpu-startup.h"

#include <future>

#include "device/cu-device.h"
#include "device/gpu-program.h"

namespace kaldi {
inline namespace cortado {

ComputeDevice SelectDeviceWhile(GpuProgram *gpu,
                                const std::function<void()> &read_inputs) {
  std::future<DeviceKind> kind =
      std::async(std::launch::async, [gpu] { return gpu->SelectDevice(); });
  std::future<void> library;
  if (gpu->MayUseGpu())
    library = std::async(std::launch::async, PreloadGpuBlas);
  read_inputs();
  ComputeDevice device = {kind.get(), gpu->WantsTensorFloat32(true)
                                          ? MatmulPrecision::kTensorFloat32
                                          : MatmulPrecision::kFloat32};
  constexpr int32 kFirstWithBfloats = 80;
  if (device.kind == DeviceKind::kGpu &&
      CuDevice::Instantiate().Properties().compute_capability >=
          kFirstWithBfloats)
    device.training_precision = TrainingPrecision(*gpu);
  return device;
}

MatmulPrecision TrainingPrecision(const GpuProgram &gpu) {
  const MatmulPrecision precision = DecodingPrecision(gpu);
  return precision == MatmulPrecision::kFloat16 ? MatmulPrecision::kBfloat16
                                                : precision;
}

MatmulPrecision DecodingPrecision(const GpuProgram &gpu) {
  return DecodingPrecision(gpu.UseTensorCores(), gpu.UseTf32Compute());
}

ComputeDevice SelectDecodingDeviceWhile(
    GpuProgram *gpu, const std::function<void()> &read_inputs) {
  return DecodingDevice(SelectDeviceWhile(gpu, read_inputs).kind,
                        DecodingPrecision(*gpu));
}

}  // namespace cortado
}  // namespace kaldi
