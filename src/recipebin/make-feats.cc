#include <map>

#include "feat/feature-computer.h"
#include "feat/feature-config.h"
#include "feat/feature-tables.h"
#include "feat/perturb-audio.h"
#include "feat/segments.h"
#include "matrix/general-matrix.h"
#include "util/entry-context.h"
#include "util/kaldi-io.h"
#include "util/kaldi-table.h"
#include "util/ordered-tasks.h"
#include "util/parse-options.h"
#include "util/program.h"
#include "util/progress-log.h"
#include "util/table-specifier.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Reads the audio of a wav.scp and computes its features, on many threads.

Usage: make-feats [options] <wav-scp> <feats-wspecifier>
 e.g.: make-feats --num-threads=8 --feature-config=conf/mfcc.conf \
         data/train/wav.scp ark,scp:feats.ark,feats.scp
)";

struct Features {
  std::string key;
  GeneralMatrix matrix;
  float seconds;
};

struct Extractor {
  FeatureSpec spec;
  bool compress = true;

  void Add(const std::string &key, const WaveData &wave,
           std::vector<Features> *results) const {
    Matrix<float> matrix = ComputeFeatures(
        spec, wave.SampFreq(), wave.Channel(ChooseChannel(wave, -1, key)));
    CheckFeaturesAreFinite(matrix);
    if (matrix.NumRows() == 0) {
      KALDI_WARN << "Skipping utterance " << key
                 << ", which is shorter than a frame.";
      return;
    }
    results->push_back({key, std::move(matrix), wave.Duration()});
    if (compress) results->back().matrix.Compress();
  }

  // Of the whole recording if `segments` is null.
  std::vector<Features> Of(const ScriptEntry &recording,
                           const std::vector<Segment> *segments) const {
    const WaveData wave = ReadAudioEntry(recording.filename);
    std::vector<Features> results;
    if (segments == nullptr) {
      Add(recording.key, wave, &results);
      return results;
    }
    for (const Segment &segment : *segments)
      if (const std::optional<WaveData> part = CutSegment(segment, wave, {}))
        Add(segment.key, *part, &results);
    return results;
  }
};

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    Extractor extractor;
    std::string type = "mfcc", config, segments_file, durations_table,
                lengths_table;
    int32 num_threads = 1;
    ParseOptions po(kUsage);
    po.Register("feature-type", &type,
                "As in the name of a compute-*-feats program");
    po.Register("feature-config", &config,
                "File of that program's feature flags");
    po.Register("segments", &segments_file,
                "File of the utterances within the recordings");
    po.Register("compress", &extractor.compress,
                "Store the features in less space, with a little loss");
    po.Register("write-utt2dur", &durations_table,
                "Table to write each utterance's seconds to");
    po.Register("write-num-frames", &lengths_table,
                "Table to write each utterance's frames to");
    RegisterNumThreads(&po, &num_threads);
    const auto arguments = po.Positional<2>(argc, argv);
    const std::vector<ScriptEntry> recordings = ReadScriptFile(arguments[0]);
    extractor.spec = ReadFeatureSpec(type, config);
    std::map<std::string, std::vector<Segment>> segments;
    if (!segments_file.empty()) {
      ReadFrom(segments_file, [&](std::istream &is) {
        for (const Segment &segment : ReadSegments(is))
          segments[segment.recording].push_back(segment);
      });
    }

    TableWriter<GeneralMatrix> writer(arguments[1]);
    TableWriter<float> durations(durations_table);
    TableWriter<int32> lengths(lengths_table);
    ProgressLog progress(static_cast<int64>(recordings.size()), "recordings");
    OrderedTasks tasks(num_threads);
    for (const ScriptEntry &recording : recordings) {
      const auto found = segments.find(recording.key);
      if (!segments_file.empty() && found == segments.end()) continue;
      tasks.Run([&, parts = segments_file.empty() ? nullptr : &found->second] {
        return [&, results = WithEntryContext(
                       "Recording", recording.key, arguments[0],
                       [&] { return extractor.Of(recording, parts); })] {
          for (const Features &result : results) {
            writer.Write(result.key, result.matrix);
            durations.Write(result.key, result.seconds);
            lengths.Write(result.key, result.matrix.NumRows());
          }
          progress.Advance();
        };
      });
    }
    tasks.Finish();
    durations.Close();
    lengths.Close();
    const int64 num_done = writer.Close();
    KALDI_LOG << "Done " << num_done << " utterances.";
    return num_done > 0 ? 0 : 1;
  });
}
