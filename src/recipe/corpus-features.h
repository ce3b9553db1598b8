// The features of all recordings of a wav.scp, on many threads.

#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "feat/feature-spec.h"
#include "feat/segments.h"
#include "matrix/general-matrix.h"
#include "util/options-itf.h"
#include "util/table-specifier.h"

namespace kaldi {
inline namespace cortado {

struct CorpusFeatureOptions {
  std::string type = "mfcc";
  std::string config_file;
  std::string segments_file;
  bool compress = true;
  bool keep_order = true;
  int32 num_threads = 1;

  void Register(OptionsItf *options);
};

struct UtteranceFeatures {
  std::string key;
  GeneralMatrix matrix;
  float seconds;
};

// Reads its lists and its configuration when it is made, so that faults in them
// show before any output is opened.
class CorpusFeatures {
 public:
  CorpusFeatures(const CorpusFeatureOptions &options, std::string wav_scp);

  // Calls `take` in the order of the recordings, on one thread at a time. Each
  // recording is decoded once, however many segments it has. Without
  // `keep_order`, so is a source that several recordings perturb, and these
  // come together, in the place of the first.
  void Compute(
      const std::function<void(const UtteranceFeatures &)> &take) const;

 private:
  using Utterances = std::vector<UtteranceFeatures>;
  using Group = std::vector<const ScriptEntry *>;  // with one source

  bool HasSegments() const { return !options_.segments_file.empty(); }
  std::vector<Group> Groups() const;
  Utterances Of(const Group &group) const;
  void AddRecording(const std::string &key, const WaveData &wave,
                    Utterances *results) const;
  void Add(const std::string &key, const WaveData &wave,
           Utterances *results) const;

  const CorpusFeatureOptions options_;
  const std::string wav_scp_;
  const std::vector<ScriptEntry> recordings_;
  const FeatureSpec spec_;
  std::map<std::string, std::vector<Segment>> segments_;  // by recording
};

}  // namespace cortado
}  // namespace kaldi
