#include "cudamatrix/compute-device.h"

#include "cudamatrix/half-layer.h"
#include "device/cu-device.h"

namespace kaldi {
inline namespace cortado {

CuMemoryAllocator *ComputeDevice::Allocator() const {
  return kind == DeviceKind::kGpu ? &CuDevice::Instantiate().Allocator()
                                  : stand_in;
}

ComputeDevice DecodingDevice(DeviceKind kind, MatmulPrecision precision) {
  if (kind == DeviceKind::kCpu) return {};
  if (precision != MatmulPrecision::kFloat16) return {kind, precision};
  CuDevice::Instantiate().Runtime();  // makes it current on this thread
  return {kind,
          GpuRunsHalfLayers() ? precision : MatmulPrecision::kTensorFloat32};
}

MatmulPrecision DecodingPrecision(std::optional<bool> tensor_cores,
                                  std::optional<bool> tf32_compute) {
  if (tensor_cores.value_or(!tf32_compute.has_value()))
    return MatmulPrecision::kFloat16;
  return tf32_compute.value_or(false) ? MatmulPrecision::kTensorFloat32
                                      : MatmulPrecision::kFloat32;
}

}  // namespace cortado
}  // namespace kaldi
