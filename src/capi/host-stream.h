#pragma once

#include <memory>

#include "capi/cortado.h"
#include "device/cu-device.h"
#include "device/stream.h"

namespace kaldi {
inline namespace cortado {

// The CPU, or else the host's cudaStream_t on `card`, which this selects.
inline std::unique_ptr<Stream> BorrowStream(int32 card, void *native) {
  if (card == CORTADO_CPU) return std::make_unique<Stream>();
  CuDevice::Instantiate().SelectGpuId("yes", card);
  return std::make_unique<Stream>(static_cast<StreamHandle>(native));
}

}  // namespace cortado
}  // namespace kaldi
