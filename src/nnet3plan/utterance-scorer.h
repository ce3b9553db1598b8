// A network's outputs for whole utterances from tables of features.

#pragma once

#include <string>

#include <optional>

#include "device/stream.h"
#include "matrix/kaldi-matrix.h"
#include "nnet3plan/chunk-options.h"
#include "util/kaldi-table.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

struct UtteranceScorerOptions : NnetChunkOptions {
  std::string ivector_rspecifier;
  std::string utt2spk_rspecifier;
  std::string online_ivector_rspecifier;
  int32 online_ivector_period = 0;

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
  // A row for each period, or one for the whole utterance; valid until the next
  // call.
  const Matrix<float> *IvectorsOf(const std::string &key, int32 num_frames);
  Matrix<float> Outputs(const std::string &key, const Matrix<float> &features,
                        const Matrix<float> &ivectors);

 private:
  // Opened on first use.
  struct IvectorTables {
    RandomAccessTableReader<Vector<float>> whole;
    RandomAccessTableReader<Matrix<float>> online;
  };

  const Matrix<float> *FindIvectors(const std::string &key);
  void CheckInputs(const std::string &key, const Matrix<float> &features,
                   const Matrix<float> &ivectors) const;

  const Stream &stream_;
  const UtteranceScorerOptions options_;
  NnetForward forward_;
  std::optional<IvectorTables> tables_;
  Matrix<float> whole_ivector_;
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
