#include "chain/gpu-buffers.h"

#include <algorithm>

#include "device/pool-size.h"

namespace kaldi {
inline namespace cortado {

namespace chain {

namespace {

constexpr const char *kObjectiveOwner = "chain objective";

// Supervision varies in size, so leave room for the next.
template <typename T>
void ReserveAmply(const Stream &stream, size_t count, DeviceBuffer<T> *buffer) {
  if (count > buffer->Size())
    buffer->Reserve(stream, count + count / 2, kObjectiveOwner);
}

}  // namespace

ObjectiveBuffers::ObjectiveBuffers(const Stream &stream,
                                   const GpuLimits &limits,
                                   const DenominatorGraph &graph, float leak)
    : max_shared_terms(std::min(limits.shared_bytes, 32 << 10) /
                       sizeof(double)),
      denominator(MakeGpuDenominator(stream, graph, leak, limits)) {}

int32 ObjectiveBuffers::Prepare(const Stream &stream,
                                const PackedSupervision::Shape &shape) {
  const size_t sequences = shape.num_sequences, arcs = shape.max_arcs;
  ReserveAmply(stream, shape.num_words, &block);
  ReserveAmply(stream, 2 * shape.scratch_values, &numerator_values);
  if (arcs > max_shared_terms)
    ReserveAmply(stream, 2 * sequences * arcs, &numerator_terms);
  log_probs.Reserve(stream, sequences, kObjectiveOwner);
  row_sums.Reserve(stream, sequences * shape.num_frames, kObjectiveOwner);
  return denominator->Prepare(shape.num_sequences, shape.num_frames);
}

GpuLimits WithinCard(GpuLimits limits, const GpuProperties &card,
                     size_t budget_bytes) {
  limits.shared_bytes =
      std::min(limits.shared_bytes, card.shared_bytes_per_block);
  limits.multiprocessors =
      std::min(limits.multiprocessors, card.num_multiprocessors);
  limits.scratch_bytes =
      std::min(limits.scratch_bytes,
               FitToBudget(GpuLimits().scratch_bytes, budget_bytes));
  return limits;
}

}  // namespace chain

}  // namespace cortado
}  // namespace kaldi
