#include <iostream>

#include "util/edit-distance.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"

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
    std::string mode = "strict";
    ParseOptions po(kUsage);
    po.Register("mode", &mode,
                "A reference without a hypothesis is an error (strict), is "
                "left out (present) or counts as deleted (all)");
    po.RegisterIgnored("text", false);
    const auto [references, hypotheses] = po.Positional<2>(argc, argv);
    if (mode != "strict" && mode != "present" && mode != "all")
      KALDI_ERR << "Invalid option --mode=" << mode
                << "; choose strict, present or all.";

    RandomAccessTableReader<Words> hypothesis_of(hypotheses);
    WordErrors score;
    for (const auto &[key, reference] : ReadTable<Words>(references)) {
      if (hypothesis_of.HasKey(key)) {
        score.Add(reference, hypothesis_of.Value(key));
        continue;
      }
      if (mode == "strict")
        KALDI_ERR << "There is no hypothesis for " << key << " in "
                  << hypotheses
                  << "; decode it, or use --mode=present or --mode=all.";
      if (mode == "all") score.Add(reference, {});
      ++score.absent;
    }
    if (score.sentences == 0)
      KALDI_ERR << "There is nothing to score: " << references << " and "
                << hypotheses << " share no key.";
    std::cout << score.Report();
    return 0;
  });
}
