#include "nnet3plan/scoring-nnet.h"

#include <cmath>

#include "nnet3/nnet-utils.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

ScoringNnet::ScoringNnet(const Nnet &trained, const NnetForwardOptions &options)
    : nnet(trained),
      input(nnet.GetNodeIndex("input")),
      ivector(nnet.InputDim("ivector") > 0 ? nnet.GetNodeIndex("ivector") : -1),
      output(nnet.GetNodeIndex(options.output_name)),
      subsampling(options.frame_subsampling_factor) {
  if (nnet.InputDim("input") < 0 || nnet.OutputDim(options.output_name) < 0)
    KALDI_ERR << "The network needs an input node named 'input' and an output "
                 "node named '"
              << options.output_name
              << "'; nnet3-info lists its nodes, and nnet3-copy --edits "
                 "renames them.";
  if (subsampling < 1 || subsampling > kMaxTimeOffset)
    KALDI_ERR << "--frame-subsampling-factor is " << subsampling
              << "; it must be from 1 to " << kMaxTimeOffset << ".";
  PrepareForTest(&nnet);
  context = ComputeNnetContext(nnet, options.output_name);
  output_offsets.resize(OutputDim());
  KALDI_ASSERT(options.priors.empty() ||
               options.priors.size() == output_offsets.size());
  for (size_t i = 0; i < options.priors.size(); ++i) {
    if (!(options.priors[i] > 0))
      KALDI_ERR << "The prior of pdf " << i << " is " << options.priors[i]
                << "; priors must be positive.";
    output_offsets[i] = -std::log(options.priors[i]);
  }
}

int32 ScoringNnet::RoundedChunkFrames(int32 frames_per_chunk) const {
  if (frames_per_chunk < 1 || frames_per_chunk > kMaxTimeOffset)
    KALDI_ERR << "--frames-per-chunk is " << frames_per_chunk
              << "; it must be from 1 to " << kMaxTimeOffset << ".";
  return RoundUpToMultiple(frames_per_chunk,
                           CombineModuli(nnet.Modulus(), subsampling));
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
