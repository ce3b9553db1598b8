#include <iostream>

#include "util/edit-distance.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"
#include "util/scoring-mode.h"

using namespace kaldi;

namespace {

constexpr const char *kUsage = R"(
Prints the word and sentence error rates of transcripts, in words or integers.

Usage: compute-wer [options] <reference-rspecifier> <hypothesis-rspecifier>
 e.g.: compute-wer --mode=present ark:data/test/text ark:hyp.txt
)";

using Words = std::vector<std::string>;

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ScoringMode mode;
    ParseOptions po(kUsage);
    mode.Register(&po);
    po.RegisterIgnored("text", false);
    const auto [references, hypotheses] = po.Positional<2>(argc, argv);
    mode.Check();

    RandomAccessTableReader<Words> hypothesis_of(hypotheses);
    WordErrors score;
    for (const auto &[key, reference] : ReadTable<Words>(references)) {
      if (hypothesis_of.HasKey(key)) {
        score.Add(reference, hypothesis_of.Value(key));
        continue;
      }
      if (mode.CountsAbsent(key, hypotheses)) score.Add(reference, {});
      ++score.absent;
    }
    if (score.sentences == 0)
      KALDI_ERR << "There is nothing to score: " << references << " and "
                << hypotheses << " share no key.";
    std::cout << score.Report();
    return 0;
  });
}
