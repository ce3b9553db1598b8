
#include "hmm/training-graphs.h"
#include "matrix/general-matrix.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Makes the alignments that training starts from: a random path of each graph,
with its states of equal length.

Usage: align-equal-compiled [options] <graphs-rspecifier> <feats-rspecifier> \
         <alignments-wspecifier>
 e.g.: align-equal-compiled ark:graphs.fsts scp:feats.scp ark:0.ali
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    po.RegisterIgnored("binary", true);
    const auto [graphs, feats_table, to] = po.Positional<3>(argc, argv);
    RandomAccessTableReader<GeneralMatrix> feats(feats_table);
    TableWriter<std::vector<int32>> writer(to);
    Rng rng;
    int64 num_failed = 0;
    for (const auto &[key, graph] : ReadTable<FlatFst>(graphs)) {
      const auto alignment =
          feats.HasKey(key)
              ? AlignEqually(graph, feats.Value(key).NumRows(), &rng)
              : std::nullopt;
      if (alignment) {
        writer.Write(key, *alignment);
      } else {
        KALDI_WARN << "Did not align utterance " << key
                   << (feats.HasKey(key)
                           ? ", which has too few frames for its transcript"
                           : ", which has no features");
        ++num_failed;
      }
    }
    const int64 num_done = writer.Close();
    KALDI_LOG << "Done " << num_done << " utterances, " << num_failed
              << " with errors.";
    return num_done > 0 ? 0 : 1;
  });
}
