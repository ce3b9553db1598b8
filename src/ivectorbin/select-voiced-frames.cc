#include "feat/paired-tables.h"
#include "speaker/voice-activity.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Keeps the frames that compute-vad found voiced, and the utterances that have any.

Usage: select-voiced-frames [options] <feats-rspecifier> <vad-rspecifier> \
         <feats-wspecifier>
 e.g.: select-voiced-frames scp:feats.scp scp:vad.scp ark:voiced.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    const auto [from, vad_table, to] = po.Positional<3>(argc, argv);
    RandomAccessTableReader<Vector<float>> vad(vad_table);
    const UtteranceCounts counts = EditFeatures(
        from, to, [&](const std::string &key, Matrix<float> *feats) {
          const Vector<float> *decisions =
              FindPerFrame(&vad, key, feats->NumRows(), "voice activity");
          if (decisions == nullptr) return false;
          *feats = VoicedFrames(*feats, *decisions);
          if (feats->NumRows() == 0)
            KALDI_WARN << "No features were judged as voiced for utterance "
                       << key;
          return feats->NumRows() > 0;
        });
    KALDI_LOG << "Done selecting voiced frames; processed " << counts.done
              << " utterances, " << counts.skipped << " had errors.";
    return counts.ExitStatus();
  });
}
