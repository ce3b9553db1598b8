
#include "feat/paired-tables.h"
#include "gmmam/model-stats.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Gathers the statistics for gmm-est from alignments.

Usage: gmm-acc-stats-ali [options] <model> <feats-rspecifier> \
         <alignments-rspecifier> <stats-out>
 e.g.: gmm-acc-stats-ali 1.mdl ark:feats.ark ark:ali.ark 1.acc
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    bool binary = true;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write binary instead of text");
    const auto [model_file, feats_table, ali_table, to] =
        po.Positional<4>(argc, argv);
    const auto model = ReadKaldiObject<GmmModel>(model_file);
    ModelStats stats(model, model.Dim());
    const UtteranceCounts counts = ForEachPair<std::vector<int32>>(
        feats_table, ali_table, "alignment",
        [&](const std::string & /*key*/, const Matrix<float> &feats,
            const std::vector<int32> &alignment) {
          stats.Accumulate(model, AlignmentToPosterior(alignment), feats,
                           feats);
        });
    stats.LogLikelihood();
    WriteKaldiObject(stats, to, binary);
    return counts.ExitStatus();
  });
}
