// The memory of the GPU's objective, apart from its kernels, so that its size
// can be known without a GPU.

#pragma once

#include "chain/denominator-gpu.h"
#include "chain/objective-backend.h"
#include "device/gpu-runtime.h"

namespace kaldi {
inline namespace cortado {

namespace chain {

struct RowSums {
  float squared_outputs;  // NaN if the row failed
  float xent;
};

struct ObjectiveBuffers {
  // `limits` are within the card's.
  ObjectiveBuffers(const Stream &stream, const GpuLimits &limits,
                   const DenominatorGraph &graph, float leak = 0);

  // Returns how many sequences the denominator takes in a turn.
  int32 Prepare(const Stream &stream, const PackedSupervision::Shape &shape);

  const size_t max_shared_terms;
  const std::unique_ptr<GpuDenominator> denominator;
  DeviceBuffer<int32> block;
  DeviceBuffer<double> numerator_values, log_probs;
  DeviceBuffer<double> numerator_terms;  // if there are more than the above
  DeviceBuffer<RowSums> row_sums;
};

// Lowers `limits` to what the card and the memory budget allow.
GpuLimits WithinCard(GpuLimits limits, const GpuProperties &card,
                     size_t budget_bytes);

}  // namespace chain

}  // namespace cortado
}  // namespace kaldi
