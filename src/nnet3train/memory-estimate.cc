#include "nnet3train/memory-estimate.h"

#include <ostream>

#include "device/allocator-options.h"
#include "nnet3plan/command-list.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

// The denominator takes more on a larger card, so the estimate is for an H100.
chain::GpuLimits LimitsOfLargeCard() {
  constexpr double kCardBytes = 80 * 0x1p30;
  GpuProperties card;
  card.num_multiprocessors = 132;
  card.shared_bytes_per_block = 227 << 10;
  CheckAllocatorEnvironment();
  g_allocator_options.Check();
  return chain::WithinCard(
      {}, card,
      std::min(g_allocator_options.LimitBytes(),
               static_cast<size_t>(kCardBytes *
                                   g_allocator_options.memory_proportion)));
}

}  // namespace

void RegisterReportMemory(OptionsItf *options, bool *report_memory) {
  options->Register("report-memory", report_memory,
                    "Instead of training, print the GPU memory that it would "
                    "need; needs no GPU");
}

MemoryEstimate::MemoryEstimate(const NnetTrainerOptions &options,
                               const ChainSetup *chain, Nnet *nnet)
    : memory_(size_t{1} << 40),
      allocator_(&memory_, {}),
      stream_(allocator_),
      trainer_(stream_, MatmulPrecision::kFloat32, options, nullptr, nnet),
      workspaces_(stream_, CommandList::kNumLanes * Blas::kGpuWorkspaceBytes,
                  Blas::kWorkspaceOwner) {
  const chain::GpuLimits limits = LimitsOfLargeCard();
  if (!chain) return;
  if (chain->graphs_by_output.empty())
    chain_.try_emplace("", stream_, chain->graph, limits);
  for (const auto &[output, graph] : chain->graphs_by_output)
    chain_.try_emplace(output, stream_, graph, limits);
}

void MemoryEstimate::Queue(Minibatch *minibatch) {
  trainer_.Prepare(*minibatch);
  for (const ChainTarget &target : minibatch->chain_targets) {
    const auto buffers = chain_.find(chain_.count("") > 0 ? "" : target.name);
    if (buffers == chain_.end())
      KALDI_ERR << "There is no denominator graph for " << target.name
                << "; add its language's to the folder.";
    const chain::PackedSupervision::Shape &shape =
        target.supervision.GetShape();
    buffers->second.objective.Prepare(stream_, shape);
    buffers->second.denominator.Prepare(shape.num_sequences, shape.num_frames);
  }
}

// Buffers only ever grow, so their last sizes are the peak.
void MemoryEstimate::Print(std::ostream &os) const {
  auto owners = allocator_.Owners();
  owners.emplace_back("total, besides the CUDA context",
                      allocator_.Stats().peak_live_bytes);
  for (const auto &[owner, bytes] : owners)
    os << InMiB(bytes) << '\t' << owner << '\n';
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
