
#include "feat/paired-tables.h"
#include "hmm/tree-accumulation.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Gathers the statistics that a tree is built from: a Gaussian for each pdf class
of each phone in each context.

Usage: acc-tree-stats [options] <model> <feats-rspecifier> \
         <alignments-rspecifier> <stats-out>
 e.g.: acc-tree-stats --ci-phones=1:2:3 final.mdl ark:feats.ark ark:ali.ark \
         1.treeacc
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    TreeStatsOptions options;
    std::string context_free, phone_map;
    bool binary = true;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write binary instead of text");
    options.context.Register(&po);
    po.Register("var-floor", &options.variance_floor,
                "The floor of the variances in building the tree");
    po.Register("ci-phones", &context_free,
                "Phones whose context is ignored, such as 1:2:3");
    po.Register("phone-map", &phone_map, "File of old and new phone ids");
    const auto [model_file, feats_table, ali_table, to] =
        po.Positional<4>(argc, argv);
    options.context.Check();
    options.context_free_phones = IntegerSet(context_free, "--ci-phones");
    options.phone_map = PhoneMap(phone_map);
    const auto model = ReadKaldiObject<TransitionModel>(model_file);
    TreeStats stats;
    const UtteranceCounts counts = ForEachPair<std::vector<int32>>(
        feats_table, ali_table, "alignment",
        [&](const std::string &key, const Matrix<float> &feats,
            const std::vector<int32> &alignment) {
          if (!AccumulateTreeStats(options, model, alignment, feats, &stats))
            KALDI_WARN << "Skipping utterance " << key
                       << ", whose alignment has incomplete phones.";
        });
    WriteKaldiObject(stats, to, binary);
    KALDI_LOG << "Number of separate stats (context-dependent states) is "
              << stats.by_event.size();
    return counts.ExitStatus();
  });
}
