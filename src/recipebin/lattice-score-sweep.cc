#include "recipe/score-sweep.h"
#include "util/kaldi-io.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Scores lattices at each language-model weight and insertion penalty, on many
threads. It writes compute-wer's lines for each pair to wer_WEIGHT_PENALTY in
the folder, and the transcripts of the best pair to a table. A reference
without a lattice counts as deleted.

Usage: lattice-score-sweep [options] <words-txt> <reference-rspecifier> \
         <lattice-rspecifier> <results-dir> [<transcripts-wspecifier>]
 e.g.: lattice-score-sweep words.txt ark:data/test/text 'ark:gunzip -c \
         lat.1.gz |' exp/tri1/decode ark,t:best.txt
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ScoreSweepOptions options;
    ParseOptions po(kUsage);
    options.Register(&po);
    const auto [words_file, references, lattices, dir, transcripts] =
        po.Positional<4, 1>(argc, argv);
    const SymbolMap symbols(words_file);
    ScoreSweep sweep(options, symbols, lattices, dir);
    for (const auto &[key, words] : ReadTable<ScoreSweep::Words>(references))
      sweep.Score(key, words);
    const ScoreSweep::Setting &best = sweep.Best();
    if (best.errors.absent == best.errors.sentences || best.errors.words == 0)
      KALDI_ERR << "There is nothing to score: " << references
                << " has no words for the keys of " << lattices << '.';
    for (const ScoreSweep::Setting &setting : sweep.Settings())
      WriteTo(dir + '/' + setting.name,
              [&](std::ostream &os) { os << setting.errors.Report(); });
    sweep.WriteBest(transcripts);
    KALDI_LOG << "The best is " << best.name;
    return 0;
  });
}
