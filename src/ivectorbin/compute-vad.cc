#include "feat/paired-tables.h"
#include "speaker/voice-activity.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Writes 1 for each frame that is loud enough to be speech, and 0 for the rest.
The first feature must be the log energy or C0, without mean normalisation.

Usage: compute-vad [options] <feats-rspecifier> <vad-wspecifier>
 e.g.: compute-vad --vad-frames-context=2 scp:feats.scp ark:vad.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    VadOptions options;
    bool omit_unvoiced = false;
    ParseOptions po(kUsage);
    options.Register(&po);
    po.Register("omit-unvoiced-utts", &omit_unvoiced,
                "Write nothing for an utterance with no voiced frame");
    const auto [from, to] = po.Positional<2>(argc, argv);
    options.Check();
    TableWriter<Vector<float>> writer(to);
    int64 num_empty = 0;
    double num_frames = 0, num_voiced = 0;
    const UtteranceCounts counts = ForEachUtterance(
        from, [&](const std::string &key, const Matrix<float> &feats) {
          if (feats.View().Empty()) {
            KALDI_WARN << "Empty feature matrix for utterance " << key;
            ++num_empty;
            return false;
          }
          const Vector<float> decisions = DetectVoice(options, feats);
          const bool has_voice = decisions.Sum() > 0;
          if (!has_voice)
            KALDI_WARN << "No frames were judged voiced for utterance " << key;
          if (has_voice || !omit_unvoiced) writer.Write(key, decisions);
          num_frames += decisions.Dim();
          num_voiced += decisions.Sum();
          return has_voice;
        });
    writer.Close();
    KALDI_LOG << "Processed " << counts.done << " utterances successfully; "
              << num_empty << " had empty features, and "
              << counts.skipped - num_empty << " were completely unvoiced.";
    KALDI_LOG << "Proportion of voiced frames was " << num_voiced / num_frames
              << " over " << num_frames << " frames.";
    return counts.ExitStatus();
  });
}
