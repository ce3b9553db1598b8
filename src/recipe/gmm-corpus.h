// A data directory held in memory, as the features that a GMM sees.

#pragma once

#include <functional>
#include <string>
#include <vector>

#include "feat/feature-transforms.h"
#include "gmmam/gmm-model.h"
#include "matrix/general-matrix.h"
#include "transform/fmllr.h"
#include "util/entry-context.h"

namespace kaldi {
inline namespace cortado {

struct GmmCorpusOptions {
  bool norm_means = true;
  bool norm_vars = false;
  DeltaFeaturesOptions deltas;
  SpliceOptions splice;
  std::string transform_file;
  int32 num_threads = 1;

  void Register(OptionsItf *options);
};

class GmmCorpus {
 public:
  // Reads feats.scp, utt2spk and cmvn.scp. The features stay compressed.
  GmmCorpus(const GmmCorpusOptions &options, const std::string &data_dir);

  size_t Size() const { return utterances_.size(); }
  const std::string &Key(size_t u) const { return utterances_[u].key; }
  int32 NumFrames(size_t u) const { return utterances_[u].feats.NumRows(); }
  int32 NumThreads() const { return options_.num_threads; }

  // The stages of the features: normalised and spliced; with deltas instead, or
  // else transformed; and adapted to the speaker, if there are such transforms.
  Matrix<float> Spliced(size_t u) const;
  Matrix<float> Unadapted(size_t u) const;
  Matrix<float> Features(size_t u) const;

  const Matrix<float> &Transform() const { return transform_; }
  void SetTransform(Matrix<float> transform) {
    transform_ = std::move(transform);
  }

  void ReadSpeakerTransforms(const std::string &rspecifier);
  void WriteSpeakerTransforms(const std::string &wspecifier) const;
  // Fits each speaker to `model`. `posteriors` may be empty for an utterance,
  // and is called from many threads.
  void AdaptSpeakers(const FmllrOptions &options, const GmmModel &model,
                     const std::function<GaussPost(size_t)> &posteriors);

  // Calls work(u) for each utterance on many threads. Errors gain its key.
  void ForEach(const std::function<void(size_t)> &work) const;
  // Returns work(). Errors gain the key of utterance `u`.
  template <typename Work>
  auto InContext(size_t u, Work work) const {
    return WithEntryContext("Utterance", Key(u), data_dir_, work);
  }

 private:
  struct Utterance {
    std::string key;
    size_t speaker;
    GeneralMatrix feats;
  };
  struct Speaker {
    std::string name;
    std::vector<size_t> utterances = {};
    Matrix<double> cmvn_stats = {};
    Matrix<float> transform = {};
  };

  Matrix<float> Normalized(size_t u) const;

  const GmmCorpusOptions options_;
  const std::string data_dir_;
  std::vector<Utterance> utterances_;
  std::vector<Speaker> speakers_;
  Matrix<float> transform_;
};

}  // namespace cortado
}  // namespace kaldi
