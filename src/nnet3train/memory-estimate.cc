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
  constexpr size_t kCardBytes = size_t{80} << 30;
  GpuProperties card;
  card.num_multiprocessors = 132;
  card.shared_bytes_per_block = 227 << 10;
  return chain::WithinCard({}, card,
                           CheckedAllocatorOptions().BudgetBytes(kCardBytes));
}

}  // namespace

void RegisterReportMemory(OptionsItf *options, bool *report_memory) {
  options->Register("report-memory", report_memory,
                    "Instead of training, print the GPU memory that it would "
                    "need; needs no GPU");
}

MemoryEstimate::MemoryEstimate(MatmulPrecision precision,
                               const NnetTrainerOptions &options,
                               const ChainSetup *chain, Nnet *nnet)
    : memory_(size_t{1} << 40),
      allocator_(&memory_, {}),
      stream_(allocator_),
      trainer_(stream_, precision, options, nullptr, nnet),
      workspaces_(stream_, CommandList::kNumBranches * Blas::kGpuWorkspaceBytes,
                  Blas::kWorkspaceOwner) {
  const chain::GpuLimits limits = LimitsOfLargeCard();
  if (chain) chain_.Fill(stream_, limits, *chain);
}

void MemoryEstimate::Queue(Minibatch *minibatch) {
  trainer_.Prepare(*minibatch);
  for (const ChainTarget &target : minibatch->chain_targets)
    chain_.For(target.name).Prepare(stream_, target.supervision.GetShape());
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
