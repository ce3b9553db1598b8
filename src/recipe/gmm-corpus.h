// A data directory, as the features that a GMM sees. Only names are in memory.

#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "feat/feature-transforms.h"
#include "gmmam/gmm-model.h"
#include "matrix/general-matrix.h"
#include "recipe/record-file.h"
#include "transform/fmllr.h"
#include "util/entry-context.h"
#include "util/table-specifier.h"

namespace kaldi {
inline namespace cortado {

struct GmmCorpusOptions {
  bool norm_means = true;
  bool norm_vars = false;
  DeltaFeaturesOptions deltas;
  SpliceOptions splice;
  std::string transform_file;
  int32 num_threads = 1;
  std::string scratch_dir;

  void Register(OptionsItf *options);
};

class GmmCorpus {
 public:
  // Reads feats.scp, utt2spk and cmvn.scp.
  GmmCorpus(const GmmCorpusOptions &options, const std::string &data_dir);

  size_t Size() const { return utterances_.size(); }
  const std::string &Key(size_t u) const { return utterances_[u].key; }
  std::optional<size_t> Find(const std::string &key) const;
  int32 NumFrames(size_t u) const { return Stored(u).NumRows(); }
  // An utterance that has frames.
  size_t Specimen() const { return specimen_; }
  int32 NumThreads() const { return options_.num_threads; }
  RecordFile NewRecords() const {
    return RecordFile::Create(options_.scratch_dir);
  }

  // The stages of the features: normalised and spliced; with deltas instead, or
  // else transformed; and adapted to the speaker, if there are such transforms.
  Matrix<float> Spliced(size_t u) const;
  Matrix<float> Unadapted(size_t u) const { return Transformed(u, {}); }
  Matrix<float> Features(size_t u) const;

  void SetTransform(Matrix<float> transform) {
    transform_ = std::move(transform);
  }

  RecordFile speaker_transforms;  // in the order of the speakers' names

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
  struct Speaker {
    std::string name;
    std::vector<size_t> utterances;
    std::string cmvn_file = {};
  };

  void ReadSpeakers();
  std::optional<size_t> FindSpeaker(const std::string &name) const;
  GeneralMatrix Stored(size_t u) const;
  Matrix<float> Normalized(size_t u) const;
  Matrix<float> Transformed(size_t u, const Matrix<float> &adaptation) const;

  const GmmCorpusOptions options_;
  const std::string data_dir_;
  const std::vector<ScriptEntry> utterances_;
  std::vector<size_t> by_key_, speaker_of_;
  std::vector<Speaker> speakers_;
  size_t specimen_ = 0;
  Matrix<float> transform_;
};

}  // namespace cortado
}  // namespace kaldi
