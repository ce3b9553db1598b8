#include <unordered_set>

#include "speaker/speaker-stats.h"
#include "util/kaldi-io.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Estimates the affine transform to the directions that best tell speakers apart,
for transform-vec.

Usage: ivector-compute-lda [options] <vectors-rspecifier> <utt2spk-rspecifier> \
         <matrix-out>
 e.g.: ivector-compute-lda --dim=200 scp:xvector.scp ark:utt2spk transform.mat
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    SpeakerLdaOptions options;
    bool binary = true;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write binary instead of text");
    options.Register(&po);
    const auto [from, speakers_table, to] = po.Positional<3>(argc, argv);
    RandomAccessTableReader<std::string> speakers(speakers_table);
    std::unordered_set<std::string> seen;
    SpeakerAccumulator accumulator;
    ForEachVector(from,
                  [&](const std::string &key, const Vector<float> &vector) {
                    if (speakers.HasKey(key) && seen.insert(key).second)
                      accumulator.Add(speakers.Value(key), vector);
                    else
                      KALDI_WARN << "Skipping utterance " << key
                                 << ", which is repeated or has no speaker.";
                  });
    const SpeakerStats stats = accumulator.Finish();
    WriteKaldiObject(EstimateSpeakerLda(options, stats), to, binary);
    KALDI_LOG << "Stats have " << stats.counts.Dim() << " speakers, "
              << seen.size() << " utterances.";
    return 0;
  });
}
