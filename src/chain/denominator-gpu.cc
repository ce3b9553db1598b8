#include "chain/denominator-gpu.h"

#include <algorithm>

namespace kaldi {
inline namespace cortado {

namespace chain {

int32 DenominatorSetup::SequencesInATurn(int32 num_sequences,
                                         size_t floats_for_each,
                                         int32 at_most) const {
  const auto affordable = static_cast<int32>(std::clamp<size_t>(
      limits.scratch_bytes / (floats_for_each * sizeof(float)), 1, at_most));
  return DivideRoundingUp(num_sequences,
                          DivideRoundingUp(num_sequences, affordable));
}

std::unique_ptr<GpuDenominator> MakeGpuDenominator(
    const Stream &stream, const DenominatorGraph &graph, float leak,
    const GpuLimits &limits) {
  const DenominatorSetup setup = {stream, graph.NumPdfs(), leak, limits};
  const NodeGraph split = SplitStatesByPdf(graph);
  std::unique_ptr<GpuDenominator> resident =
      MakeResidentDenominator(setup, split);
  return resident ? std::move(resident) : MakeTiledDenominator(setup, split);
}

}  // namespace chain

}  // namespace cortado
}  // namespace kaldi
