// The GPU memory that training will need. It takes the trainer's buffers from
// host pages that it never touches, and computes nothing.

#pragma once

#include <iosfwd>

#include "chain/gpu-buffers.h"
#include "device/host-memory.h"
#include "nnet3train/nnet-training.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

void RegisterReportMemory(OptionsItf *options, bool *report_memory);

class MemoryEstimate final : public MinibatchConsumer {
 public:
  // As for NnetTrainer.
  MemoryEstimate(MatmulPrecision precision, const NnetTrainerOptions &options,
                 const ChainSetup *chain, Nnet *nnet);

  void Queue(Minibatch *minibatch) override;
  void Account(const Minibatch &) override {}
  // A line for each owner and for the total: MiB, a tab and the name.
  void Print(std::ostream &os) const;

 private:
  HostMemory memory_;
  CuMemoryAllocator allocator_;
  const Stream stream_;
  NnetTrainer trainer_;
  DeviceBuffer<uint8> workspaces_;
  ByChainOutput<chain::ObjectiveBuffers> chain_;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
