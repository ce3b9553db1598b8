#include "gmmam/fmllr-table.h"

#include "feat/paired-tables.h"

namespace kaldi {
inline namespace cortado {

void FmllrTableOptions::Register(OptionsItf *options) {
  fmllr.Register(options);
  options->Register("spk2utt", &spk2utt_rspecifier,
                    "Table of each speaker's utterances; without it, each "
                    "utterance gets a transform");
}

void LogFmllrGain(double gain, double num_frames) {
  KALDI_LOG << "Overall fMLLR auxf impr per frame is " << gain / num_frames
            << " over " << num_frames << " frames.";
}

int EstimateFmllrTable(const FmllrTableOptions &options, const GmmModel &model,
                       const std::string &feats_rspecifier,
                       const GaussPostSource &posteriors,
                       const std::string &wspecifier) {
  TableWriter<Matrix<float>> writer(wspecifier);
  UtteranceCounts counts;
  double gain = 0, num_frames = 0;
  FmllrStats stats(model.Dim());
  const auto accumulate = [&](const std::string &key,
                              const Matrix<float> &feats) {
    const std::optional<GaussPost> found = posteriors(key, feats);
    if (found) stats.Accumulate(model.pdfs, feats, *found);
    ++(found ? counts.done : counts.skipped);
    return found.has_value();
  };
  const auto write = [&](const std::string &key) {
    const FmllrEstimate estimate =
        WithEntryContext("Key", key, feats_rspecifier,
                         [&] { return stats.Estimate(options.fmllr); });
    writer.Write(key, estimate.transform);
    gain += estimate.gain;
    num_frames += estimate.count;
    stats = FmllrStats(model.Dim());
    return true;
  };
  if (options.spk2utt_rspecifier.empty()) {
    ForEachUtterance(feats_rspecifier,
                     [&](const std::string &key, const Matrix<float> &feats) {
                       return accumulate(key, feats) && write(key);
                     });
  } else {
    std::string speaker;
    const auto change_speaker = [&](const std::string &next) {
      if (!speaker.empty()) write(speaker);
      speaker = next;
    };
    const int64 num_missing =
        VisitFeaturesBySpeaker(options.spk2utt_rspecifier, feats_rspecifier,
                               change_speaker, accumulate);
    counts.skipped += num_missing;
    change_speaker("");
  }
  writer.Close();
  KALDI_LOG << "Done " << counts.done << " files, " << counts.skipped
            << " with errors.";
  LogFmllrGain(gain, num_frames);
  return counts.ExitStatus();
}

}  // namespace cortado
}  // namespace kaldi
