// A network from speech features, and perhaps an i-vector, to one output.

#pragma once

#include "nnet3/nnet-graph.h"
#include "nnet3plan/nnet-forward.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

struct ScoringNnet {
  // Takes a copy in test mode. Throws if the nodes are missing or an option is
  // out of range.
  ScoringNnet(const Nnet &trained, const NnetForwardOptions &options);

  int32 InputDim() const { return nnet.NodeDim(input); }
  int32 IvectorDim() const { return ivector < 0 ? 0 : nnet.NodeDim(ivector); }
  int32 OutputDim() const { return nnet.NodeDim(output); }
  // Rounds up to suit the network and the subsampling.
  int32 RoundedChunkFrames(int32 frames_per_chunk) const;

  Nnet nnet;
  int32 input, ivector, output;  // nodes; `ivector` may be -1
  int32 subsampling;
  NnetContext context;
  std::vector<float> output_offsets;  // from the priors; zeros without them
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
