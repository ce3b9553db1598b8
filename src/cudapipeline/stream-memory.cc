#include "cudapipeline/stream-memory.h"

#include <ostream>

#include "cudapipeline/decoder-pool.h"
#include "device/cu-allocator.h"
#include "device/host-memory.h"

namespace kaldi {
inline namespace cortado {

namespace {

constexpr size_t kGiB = size_t{1} << 30;
// An H100's, with the kernels that a decoder loads. Smaller cards' are smaller.
constexpr size_t kContextBytes = size_t{700} << 20;

void PrintParts(const StreamMemory &memory, std::ostream &os) {
  for (const auto &[owner, bytes] : memory.owners)
    os << InMiB(bytes) << '\t' << owner << '\n';
  os << InMiB(memory.fixed_bytes) << "\tonce, besides the CUDA context\n"
     << DivideRoundingUp<size_t>(memory.bytes_for_a_stream, 1024)
     << " KiB\tfor each open stream\n";
}

}  // namespace

StreamMemory EstimateStreamMemory(const RecognizerModels &models,
                                  const FlatFst &graph,
                                  const OnlinePipelineConfig &config,
                                  MatmulPrecision precision,
                                  const CuAllocatorOptions &allocator_options,
                                  size_t available_bytes) {
  HostMemory card(available_bytes);
  CuAllocatorOptions options;
  options.memory_proportion = allocator_options.memory_proportion;
  options.memory_limit = allocator_options.memory_limit;
  CuMemoryAllocator allocator(&card, options);
  const DecoderPool decoders({DeviceKind::kCpu, precision, &allocator}, models,
                             &graph, config, DeviceKind::kGpu);
  StreamMemory memory;
  memory.owners = allocator.Owners();
  memory.fixed_bytes = allocator.Stats().live_bytes;
  memory.bytes_for_a_stream = decoders.Any().ChannelBytes();
  // Pages that a live block shares cannot be given to streams.
  allocator.Trim(0);
  memory.num_streams = static_cast<int64>(
      (allocator.CapacityBytes() - allocator.Stats().held_bytes) /
      memory.bytes_for_a_stream);
  return memory;
}

void ReportStreamMemory(const RecognizerModels &models, const FlatFst &graph,
                        const OnlinePipelineConfig &config,
                        MatmulPrecision precision, std::ostream &os) {
  const CuAllocatorOptions &options = CheckedAllocatorOptions();
  const auto estimate = [&](size_t bytes) {
    return EstimateStreamMemory(models, graph, config, precision, options,
                                bytes);
  };
  if (const size_t limit = options.LimitBytes(); limit != SIZE_MAX) {
    constexpr size_t kLargestCard = 1024 * kGiB;
    const StreamMemory memory =
        estimate(std::min(kLargestCard, std::max(80 * kGiB, 2 * limit)));
    PrintParts(memory, os);
    os << memory.num_streams << " streams fit in " << InMiB(limit) << '\n';
    return;
  }
  for (const size_t card : {80, 48, 24, 16, 8}) {
    std::string streams = "No";
    try {
      const StreamMemory memory = estimate(card * kGiB - kContextBytes);
      if (card == 80) PrintParts(memory, os);
      streams = std::to_string(memory.num_streams);
    } catch (const OutOfMemoryError &) {
      if (card == 80) throw;
    }
    os << streams << " streams fit on a card of " << card << " GiB\n";
  }
}

}  // namespace cortado
}  // namespace kaldi
