#include "recipe/corpus-features.h"

#include <unordered_map>

#include "feat/feature-computer.h"
#include "feat/feature-config.h"
#include "feat/feature-tables.h"
#include "feat/perturb-audio.h"
#include "util/entry-context.h"
#include "util/kaldi-io.h"
#include "util/ordered-tasks.h"
#include "util/progress-log.h"

namespace kaldi {
inline namespace cortado {

void CorpusFeatureOptions::Register(OptionsItf *options) {
  options->Register("feature-type", &type,
                    "As in the name of a compute-*-feats program");
  options->Register("feature-config", &config_file,
                    "File of that program's feature flags");
  options->Register("segments", &segments_file,
                    "File of the utterances within the recordings");
  options->Register("compress", &compress,
                    "Store the features in less space, with a little loss");
  options->Register("keep-order", &keep_order,
                    "Write in the order of the wav.scp; otherwise perturbed "
                    "copies of a file come together, and it is decoded once");
  RegisterNumThreads(options, &num_threads);
}

CorpusFeatures::CorpusFeatures(const CorpusFeatureOptions &options,
                               std::string wav_scp)
    : options_(options),
      wav_scp_(std::move(wav_scp)),
      recordings_(ReadScriptFile(wav_scp_)),
      spec_(ReadFeatureSpec(options.type, options.config_file)) {
  if (!HasSegments()) return;
  ReadFrom(options.segments_file, [this](std::istream &is) {
    for (const Segment &segment : ReadSegments(is))
      segments_[segment.recording].push_back(segment);
  });
}

void CorpusFeatures::Add(const std::string &key, const WaveData &wave,
                         Utterances *results) const {
  Matrix<float> matrix = ComputeFeatures(
      spec_, wave.SampFreq(), wave.Channel(ChooseChannel(wave, -1, key)));
  CheckFeaturesAreFinite(matrix);
  if (matrix.NumRows() == 0) {
    KALDI_WARN << "Skipping utterance " << key
               << ", which is shorter than a frame.";
    return;
  }
  results->push_back({key, std::move(matrix), wave.Duration()});
  if (options_.compress) results->back().matrix.Compress();
}

void CorpusFeatures::AddRecording(const std::string &key, const WaveData &wave,
                                  Utterances *results) const {
  if (!HasSegments()) return Add(key, wave, results);
  for (const Segment &segment : segments_.at(key))
    if (const std::optional<WaveData> part = CutSegment(segment, wave, {}))
      Add(segment.key, *part, results);
}

std::vector<CorpusFeatures::Group> CorpusFeatures::Groups() const {
  std::vector<Group> groups;
  std::unordered_map<std::string_view, size_t> of_source;
  for (const ScriptEntry &recording : recordings_) {
    if (HasSegments() && segments_.count(recording.key) == 0) continue;
    size_t group = groups.size();
    if (!options_.keep_order)
      group = of_source.emplace(AudioEntry(recording.filename).source, group)
                  .first->second;
    if (group == groups.size()) groups.emplace_back();
    groups[group].push_back(&recording);
  }
  return groups;
}

CorpusFeatures::Utterances CorpusFeatures::Of(const Group &group) const {
  Utterances results;
  WaveData source;
  for (const ScriptEntry *recording : group) {
    WithEntryContext("Recording", recording->key, wav_scp_, [&] {
      const AudioEntry entry(recording->filename);
      if (recording == group.front())
        source = ReadKaldiObject<WaveData>(std::string(entry.source));
      if (entry.perturbation)
        AddRecording(recording->key, entry.perturbation->Apply(source),
                     &results);
      else
        AddRecording(recording->key, source, &results);
    });
  }
  return results;
}

void CorpusFeatures::Compute(
    const std::function<void(const UtteranceFeatures &)> &take) const {
  const std::vector<Group> groups = Groups();
  ProgressLog progress(static_cast<int64>(groups.size()), "recordings");
  OrderedTasks tasks(options_.num_threads);
  for (const Group &group : groups) {
    tasks.Run([&] {
      return [&, results = Of(group)] {
        for (const UtteranceFeatures &result : results) take(result);
        progress.Advance();
      };
    });
  }
  tasks.Finish();
}

}  // namespace cortado
}  // namespace kaldi
