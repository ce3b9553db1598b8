// A network's outputs for whole utterances from tables of features.

#pragma once

#include <string>

#include "device/stream.h"
#include "matrix/kaldi-matrix.h"
#include "nnet3plan/chunk-options.h"
#include "nnet3plan/ivector-tables.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

struct UtteranceScorerOptions : NnetChunkOptions, IvectorTableOptions {
  void Register(OptionsItf *options);
};

class UtteranceScorer {
 public:
  // `priors` may be empty. Throws if the network and the flags disagree about
  // i-vectors.
  UtteranceScorer(const Stream &stream, MatmulPrecision precision,
                  const Nnet &nnet, Span<const float> priors,
                  const UtteranceScorerOptions &options);

  // Replaces features by outputs. Warns and returns false if there are no
  // frames or no i-vector; throws, naming `key`, if they do not fit.
  bool Score(const std::string &key, Matrix<float> *matrix);

  // The same in two parts, so that one scorer may read the tables for others.
  const Matrix<float> *IvectorsOf(const std::string &key, int32 num_frames) {
    return tables_.Find(key, num_frames);
  }
  Matrix<float> Outputs(const std::string &key, const Matrix<float> &features,
                        const Matrix<float> &ivectors);

 private:
  const Stream &stream_;
  const UtteranceScorerOptions options_;
  NnetForward forward_;
  IvectorTables tables_;
};

// One for each thread.
struct ScorerWithStream {
  ScorerWithStream(DeviceKind kind, MatmulPrecision precision, const Nnet &nnet,
                   Span<const float> priors,
                   const UtteranceScorerOptions &options)
      : stream(kind), scorer(stream, precision, nnet, priors, options) {}

  const Stream stream;
  UtteranceScorer scorer;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
