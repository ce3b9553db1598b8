// Pools and batches have the sizes that are fastest where memory is plentiful,
// and shrink in proportion under a smaller budget.

#pragma once

#include <algorithm>

#include "device/cu-device.h"
#include "device/stream.h"

namespace kaldi {
inline namespace cortado {

template <typename Number>
Number FitToBudget(Number full_size, size_t budget_bytes) {
  // What the pools of the hungriest program, the batched decoder, fit in.
  constexpr double kPlentifulBytes = 0x1p33;
  const double share =
      std::min(1.0, static_cast<double>(budget_bytes) / kPlentifulBytes);
  return std::max<Number>(
      1, static_cast<Number>(share * static_cast<double>(full_size)));
}

// For the selected GPU's budget. The CPU has none.
template <typename Number>
Number FitToBudget(Number full_size, DeviceKind kind) {
  return kind == DeviceKind::kCpu
             ? full_size
             : FitToBudget(full_size,
                           CuDevice::Instantiate().Allocator().BudgetBytes());
}

}  // namespace cortado
}  // namespace kaldi
