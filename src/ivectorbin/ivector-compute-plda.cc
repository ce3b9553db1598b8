#include "speaker/plda.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Estimates a PLDA model: how vectors vary within and between speakers.

Usage: ivector-compute-plda [options] <spk2utt-rspecifier> \
         <vectors-rspecifier> <plda-out>
 e.g.: ivector-compute-plda ark:spk2utt ark:normalized.ark plda
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    int32 num_iterations = 10;
    bool binary = true;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write binary instead of text");
    po.Register("num-em-iters", &num_iterations,
                "Iterations of expectation-maximisation");
    const auto [speakers, from, to] = po.Positional<3>(argc, argv);
    if (num_iterations < 0) KALDI_ERR << "--num-em-iters must not be negative.";
    SpeakerAccumulator accumulator;
    ForEachGroupOfVectors(speakers, from, IfAbsent::kSkip,
                          [&](const std::string &speaker,
                              const std::vector<Vector<float>> &vectors) {
                            for (const Vector<float> &vector : vectors)
                              accumulator.Add(speaker, vector);
                          });
    const SpeakerStats stats = accumulator.Finish();
    KALDI_LOG << "Accumulated stats from " << stats.counts.Dim()
              << " speakers, consisting of "
              << static_cast<int64>(stats.counts.Sum()) << " utterances.";
    WriteKaldiObject(EstimatePlda(stats, num_iterations), to, binary);
    return 0;
  });
}
