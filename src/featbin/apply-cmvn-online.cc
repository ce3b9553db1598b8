#include "feat/feature-tables.h"
#include "feat/online-cmvn.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"

using namespace kaldi;

namespace {

constexpr const char *kUsage = R"(
Normalises features as an online decoder does, using only earlier frames. The
speaker's earlier utterances and then global statistics fill out the window.

Usage: apply-cmvn-online [options] <global-stats-rxfilename> <feats-rspecifier> <feats-wspecifier>
 e.g.: apply-cmvn-online --spk2utt=ark:spk2utt global_cmvn.stats scp:feats.scp ark:-
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    OnlineCmvnOptions options;
    std::string spk2utt;
    ParseOptions po(kUsage);
    options.Register(&po);
    po.Register("spk2utt", &spk2utt,
                "Table of each speaker's utterances; without it each utterance "
                "stands alone");
    const auto arguments = po.Positional<3>(argc, argv);
    const std::string &stats_name = arguments[0], &from = arguments[1],
                      &to = arguments[2];
    options.Check();
    const Matrix<double> global_stats = ReadGlobalCmvnStats(stats_name);

    int64 num_frames = 0;
    Matrix<double> speaker_stats;
    const auto normalize = [&](const std::string & /*key*/,
                               Matrix<float> *feats) {
      OnlineCmvn cmvn(options, global_stats, speaker_stats);
      try {
        cmvn.Normalize(*feats);
      } catch (const std::exception &) {
        RethrowWithContext("Applying " + stats_name);
      }
      if (!spk2utt.empty()) speaker_stats = cmvn.UpdatedSpeakerStats();
      num_frames += feats->NumRows();
      return true;
    };
    UtteranceCounts counts;
    if (spk2utt.empty()) {
      counts = EditFeatures(from, to, normalize);
    } else {
      TableWriter<Matrix<float>> writer(to);
      counts.skipped = VisitFeaturesBySpeaker(
          spk2utt, from,
          [&](const std::string & /*speaker*/) { speaker_stats = {}; },
          [&](const std::string &key, Matrix<float> feats) {
            normalize(key, &feats);
            writer.Write(key, feats);
          });
      counts.done = writer.Close();
    }
    KALDI_LOG << "Applied online CMVN to " << counts.done << " files, or "
              << num_frames << " frames.";
    return counts.ExitStatus();
  });
}
