// One vector for a whole utterance, from a network that pools over time.

#pragma once

#include <functional>
#include <optional>

#include "nnet3plan/batched-pooling-nnet.h"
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

// An x-vector is the average of the chunks' outputs at time 0, by their
// lengths.
class XvectorComputer {
 public:
  using Sink =
      std::function<void(const std::string &key, const Vector<float> &xvector)>;

  // `sink` gets the x-vectors in order, a batch at a time.
  XvectorComputer(const Stream &stream, MatmulPrecision precision, Nnet nnet,
                  const XvectorOptions &options, Sink sink);

  // False if no chunk is long enough.
  bool Add(const std::string &key, MatrixView<const float> feats);
  // Computes the utterances that still wait for a batch to fill.
  void Flush();

 private:
  struct Utterance {
    std::string key;
    std::vector<int32> chunk_lengths;  // without padding
  };

  // For a network that cannot run in batches: plans the chunk's length.
  Matrix<float> ComputeAlone(const Matrix<float> &chunk);

  const Stream &stream_;
  const XvectorOptions options_;
  const Sink sink_;
  const Nnet nnet_;
  const std::unique_ptr<BatchedPoolingNnet> batched_;
  std::optional<NnetRunner> runner_;  // without `batched_`
  int64 frames_in_a_batch_ = 0, num_waiting_frames_ = 0;
  std::vector<Utterance> waiting_;
  std::vector<Matrix<float>> waiting_chunks_;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
