#include "speaker/plda-scoring.h"
#include "util/kaldi-io.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Writes a matrix for each recording, with the PLDA scores of all pairs of its
segments in the order of <reco2utt>, for agglomerative-cluster.

Usage: ivector-plda-scoring-dense [options] <plda> <reco2utt-rspecifier> \
         <vectors-rspecifier> <scores-wspecifier>
 e.g.: ivector-plda-scoring-dense plda ark:reco2utt scp:xvector.scp \
         ark:scores.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    PldaScoringOptions options;
    float target_energy = 0.5f;
    ParseOptions po(kUsage);
    options.Register(&po);
    po.Register(
        "target-energy", &target_energy,
        "Share of a recording's variance that its principal components keep");
    const auto [plda_file, recordings, from, to] = po.Positional<4>(argc, argv);
    const DensePldaScorer scorer(options, ReadKaldiObject<Plda>(plda_file),
                                 target_energy);
    TableWriter<Matrix<float>> writer(to);
    ForEachGroupOfVectors(recordings, from, IfAbsent::kFail,
                          [&](const std::string &recording,
                              const std::vector<Vector<float>> &vectors) {
                            writer.Write(recording, scorer.Scores(vectors));
                          });
    const int64 count = writer.Close();
    KALDI_LOG << "Processed " << count << " recordings.";
    return count > 0 ? 0 : 1;
  });
}
