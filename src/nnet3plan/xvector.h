// One vector for a whole utterance, from a network that pools over time.

#pragma once

#include "matrix/kaldi-matrix.h"
#include "nnet3/nnet-nnet.h"
#include "nnet3plan/nnet-runner.h"
#include "util/options-itf.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

struct XvectorOptions {
  int32 chunk_size = -1;  // the whole utterance if not positive
  int32 min_chunk_size = 100;
  bool pad_input = true;

  void Register(OptionsItf *options);
};

class XvectorComputer {
 public:
  XvectorComputer(const Stream &stream, MatmulPrecision precision, Nnet nnet,
                  const XvectorOptions &options);

  // The average of the chunks' outputs at time 0, by their lengths. Empty if no
  // chunk is long enough.
  Vector<float> Compute(MatrixView<const float> feats);

 private:
  const Stream &stream_;
  const XvectorOptions options_;
  const Nnet nnet_;
  NnetRunner runner_;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
