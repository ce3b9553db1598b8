#include "cudamatrix/compute-device.h"

#include "cudamatrix/half-layer.h"
#include "device/cu-device.h"

namespace kaldi {
inline namespace cortado {

CuMemoryAllocator *ComputeDevice::Allocator() const {
  return kind == DeviceKind::kGpu ? &CuDevice::Instantiate().Allocator()
                                  : stand_in;
}

ComputeDevice ComputeDevice::InHalves() const {
  if (kind != DeviceKind::kGpu || precision != MatmulPrecision::kTensorFloat32)
    return *this;
  CuDevice::Instantiate().Runtime();  // makes it current on this thread
  return {kind, GpuRunsHalfLayers() ? MatmulPrecision::kFloat16 : precision};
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
