#include "cudamatrix/gpu-startup.h"

#include <future>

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
  return {kind.get(), gpu->WantsTensorFloat32(true)
                          ? MatmulPrecision::kTensorFloat32
                          : MatmulPrecision::kFloat32};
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
