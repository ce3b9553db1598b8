#include "feat/feature-tables.h"

#include "util/entry-context.h"
#include "util/kaldi-table.h"

namespace kaldi {
inline namespace cortado {

void CheckFeaturesAreFinite(const Matrix<float> &feats) {
  if (!AllFinite(feats.Elements()))
    KALDI_ERR << "The features hold an infinity or NaN; compute them again.";
}

UtteranceCounts EditFeatures(
    const std::string &rspecifier, const std::string &wspecifier,
    const std::function<bool(const std::string &key, Matrix<float> *feats)>
        &edit) {
  SequentialTableReader<Matrix<float>> reader(rspecifier);
  TableWriter<Matrix<float>> writer(wspecifier);
  int64 skipped = 0;
  for (; !reader.Done(); reader.Next()) {
    bool keep = false;
    WithEntryContext("Utterance", reader.Key(), rspecifier, [&] {
      CheckFeaturesAreFinite(reader.Value());
      keep = edit(reader.Key(), &reader.Value());
    });
    if (keep) writer.Write(reader.Key(), reader.Value());
    skipped += !keep;
  }
  return {writer.Close(), skipped};
}

int64 VisitFeaturesBySpeaker(
    const std::string &spk2utt_rspecifier, const std::string &feats_rspecifier,
    const std::function<void(const std::string &speaker)> &start_speaker,
    const std::function<void(const std::string &key,
                             const Matrix<float> &feats)> &visit) {
  RandomAccessTableReader<Matrix<float>> features(feats_rspecifier);
  int64 num_missing = 0;
  for (const auto &[speaker, utterances] :
       ReadTable<std::vector<std::string>>(spk2utt_rspecifier)) {
    start_speaker(speaker);
    for (const std::string &key : utterances) {
      if (!features.HasKey(key)) {
        KALDI_WARN << "Skipping utterance " << key << ", which is not in "
                   << feats_rspecifier;
        ++num_missing;
        continue;
      }
      const Matrix<float> &feats = features.Value(key);
      WithEntryContext("Utterance", key, feats_rspecifier, [&] {
        CheckFeaturesAreFinite(feats);
        visit(key, feats);
      });
    }
  }
  return num_missing;
}

}  // namespace cortado
}  // namespace kaldi
