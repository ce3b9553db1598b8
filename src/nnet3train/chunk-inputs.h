// The inputs of one chunk, for examples of either kind.

#pragma once

#include "nnet3train/nnet-example.h"
#include "nnet3train/utterance-splitter.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

struct ChunkInputOptions {
  bool compress = true;
  std::string ivector_rspecifier;
  int32 ivector_period = 1;
  int32 length_tolerance = 100;

  void Register(OptionsItf *options);
  // Why an utterance cannot be used with these i-vectors; null if it can.
  const char *ProblemOf(int32 num_frames, const Matrix<float> *ivectors) const;
};

void WarnOfUnusedUtterance(const std::string &key, const char *problem);

// The chunk's frames with their context and, unless `ivectors` is null, the
// i-vector of a random frame. As in Kaldi, that lies up to an utterance's
// length after the first of them, and the last frame stands for those beyond
// it.
std::vector<NnetIo> ChunkInputs(const ChunkInputOptions &options,
                                const GeneralMatrix &features,
                                const Matrix<float> *ivectors,
                                const ChunkTimeInfo &chunk, Rng *rng);

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
