#include "chain/gpu-buffers.h"

#include <algorithm>

#include "device/pool-size.h"

namespace kaldi {
inline namespace cortado {

namespace chain {

namespace {

constexpr int32 kWarp = 32;
constexpr const char *kOwner = "chain denominator";
constexpr const char *kObjectiveOwner = "chain objective";

// Supervision varies in size, so leave room for the next.
template <typename T>
void ReserveAmply(const Stream &stream, size_t count, DeviceBuffer<T> *buffer) {
  if (count > buffer->Size())
    buffer->Reserve(stream, count + count / 2, kObjectiveOwner);
}

}  // namespace

DenominatorBuffers::DenominatorBuffers(const Stream &stream,
                                       const DenominatorGraph &graph,
                                       const GpuLimits &limits)
    : stream_(stream), limits_(limits), num_pdfs_(graph.NumPdfs()) {
  const NodeGraph split = SplitStatesByPdf(graph);
  num_nodes_ = static_cast<int32>(split.nodes.size());
  const size_t wanted_threads =
      (split.arcs.size() + split.nodes.size()) / (2 * DealtMatrix::kChunk) + 1;
  num_threads_ = static_cast<int32>(std::min<size_t>(
      RoundUpToMultiple<size_t>(wanted_threads, kWarp), kMaxThreads));
  nodes_ = {stream, Span<const DenominatorNode>(split.nodes), kOwner};
  for (const bool reverse : {false, true})
    matrices_[reverse] = Upload(DealArcs(split, reverse, num_threads_));
}

bool DenominatorBuffers::FitsSharedMemory(int32 lanes) const {
  const DenominatorWorkspace workspace(num_threads_, num_pdfs_, num_nodes_,
                                       Capacity(lanes));
  return workspace.shared_end == workspace.end &&
         num_nodes_ <= std::numeric_limits<uint16>::max() / 2;
}

DenominatorBuffers::Matrix DenominatorBuffers::Upload(
    const DealtMatrix &dealt) const {
  Matrix matrix;
  matrix.num_chunks = dealt.num_chunks;
  matrix.values = {stream_, Span<const float>(dealt.values), kOwner};
  if (FitsSharedMemory(1)) {
    const std::vector<uint16> codes(dealt.codes.begin(), dealt.codes.end());
    matrix.narrow_codes = {stream_, Span<const uint16>(codes), kOwner};
  } else {
    matrix.wide_codes = {stream_, Span<const uint32>(dealt.codes), kOwner};
  }
  matrix.first_rows = {stream_, Span<const int32>(dealt.first_rows), kOwner};
  matrix.carries = {stream_, Span<const DealtMatrix::Carries>(dealt.carries),
                    kOwner};
  return matrix;
}

int32 DenominatorBuffers::Prepare(int32 num_sequences, int32 num_frames) {
  num_sequences_ = num_sequences;
  num_frames_ = num_frames;
  const size_t values_per_sequence = size_t{2} * num_frames * num_nodes_;
  const auto affordable = static_cast<int32>(std::clamp<size_t>(
      limits_.scratch_bytes / (values_per_sequence * sizeof(float)), 1,
      num_sequences));
  // More than fill the card at once would take more memory and no less time.
  const int32 block_pairs =
      std::max(1, limits_.multiprocessors * (kMaxThreads / num_threads_) / 2);
  lanes_ = affordable > block_pairs && FitsSharedMemory(2) ? 2 : 1;
  const int32 turns = DivideRoundingUp(
      num_sequences, std::min(affordable, lanes_ * block_pairs));
  const int32 count = DivideRoundingUp(num_sequences, turns);
  values_.Reserve(stream_, count * values_per_sequence, kOwner);
  log_scales_.Reserve(stream_, size_t{2} * count * num_frames, kOwner);
  log_probs_.Reserve(stream_, num_sequences, kOwner);
  if (!FitsSharedMemory(1))
    overflow_.Reserve(
        stream_,
        size_t{2} * count *
            DenominatorWorkspace(num_threads_, num_pdfs_, num_nodes_, 0).end,
        kOwner);
  return count;
}

ObjectiveBuffers::ObjectiveBuffers(const Stream &stream, int32 num_pdfs,
                                   const GpuLimits &limits)
    : num_overflow_blocks(2 * limits.multiprocessors) {
  const size_t words = static_cast<size_t>(kRowArrays) * num_pdfs;
  if (words * sizeof(uint32) + kRowStaticBytes >
      static_cast<size_t>(limits.shared_bytes))
    row_overflow.Reserve(stream, words * num_overflow_blocks, kObjectiveOwner);
}

void ObjectiveBuffers::Prepare(const Stream &stream,
                               const PackedSupervision::Shape &shape) {
  ReserveAmply(stream, shape.num_words, &block);
  ReserveAmply(stream, 2 * shape.scratch_values, &numerator_values);
  row_sums.Reserve(stream,
                   static_cast<size_t>(shape.num_sequences) * shape.num_frames,
                   kObjectiveOwner);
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
