#include <cmath>
#include <iomanip>
#include <iostream>

#include "base/random.h"
#include "util/edit-distance.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"
#include "util/scoring-mode.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Prints the word error rate with a 95% confidence interval, by drawing sentences
with replacement. Given a second set of hypotheses, it also prints how often
that one is better.

Usage: compute-wer-bootci [options] <reference-rspecifier> \
         <hypothesis-rspecifier> [<second-hypothesis-rspecifier>]
 e.g.: compute-wer-bootci --mode=present ark:data/test/text ark:hyp.txt
)";

using Words = std::vector<std::string>;

struct Sentence {
  int64 words = 0;
  int64 errors[2] = {0, 0};  // of each set of hypotheses
};

std::vector<Sentence> Score(const std::string &references,
                            const std::vector<std::string> &sets,
                            const ScoringMode &mode) {
  RandomAccessTableReader<Words> readers[] = {
      RandomAccessTableReader<Words>(sets[0]),
      RandomAccessTableReader<Words>(sets.size() > 1 ? sets[1] : "")};
  std::vector<Sentence> sentences;
  for (const auto &[key, reference] : ReadTable<Words>(references)) {
    Sentence sentence{static_cast<int64>(reference.size())};
    bool counts = true;
    for (size_t set = 0; set < sets.size(); ++set) {
      const bool found = readers[set].HasKey(key);
      if (!found) counts = mode.CountsAbsent(key, sets[set]);
      sentence.errors[set] =
          found ? CountEdits(reference, readers[set].Value(key)).Total()
                : sentence.words;
    }
    if (counts) sentences.push_back(sentence);
  }
  return sentences;
}

// The totals of each resampling that drew any words.
std::vector<Sentence> Resample(const std::vector<Sentence> &sentences,
                               int32 count) {
  Rng rng;
  std::vector<Sentence> totals;
  for (int32 n = 0; n < count; ++n) {
    Sentence total;
    for (size_t i = 0; i < sentences.size(); ++i) {
      const Sentence &drawn = sentences[rng.Bits() % sentences.size()];
      total.words += drawn.words;
      for (const int32 set : {0, 1}) total.errors[set] += drawn.errors[set];
    }
    if (total.words > 0) totals.push_back(total);
  }
  return totals;
}

void PrintInterval(const std::vector<Sentence> &totals, size_t set) {
  double mean = 0, mean_square = 0;
  for (const Sentence &total : totals) {
    const double rate = 100.0 * total.errors[set] / total.words;
    mean += rate / totals.size();
    mean_square += rate * rate / totals.size();
  }
  const double margin =
      1.96 * std::sqrt(std::max(0.0, mean_square - mean * mean));
  std::cout << "Set" << set + 1 << ": %WER " << mean << " 95% Conf Interval [ "
            << mean - margin << ", " << mean + margin << " ]\n";
}

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ScoringMode mode;
    int32 replications = 10000;
    ParseOptions po(kUsage);
    mode.Register(&po);
    po.Register("replications", &replications,
                "How many times to draw the sentences");
    const std::vector<std::string> args = po.Arguments(argc, argv, 2, 3);
    mode.Check();
    if (replications < 1) KALDI_ERR << "--replications must be positive.";
    const std::vector<std::string> sets(args.begin() + 1, args.end());
    const std::vector<Sentence> totals =
        Resample(Score(args[0], sets, mode), replications);
    if (totals.empty())
      KALDI_ERR << "There is nothing to score: " << args[0]
                << " has no words with a hypothesis.";
    std::cout << std::fixed << std::setprecision(2);
    for (size_t set = 0; set < sets.size(); ++set) PrintInterval(totals, set);
    if (sets.size() > 1) {
      size_t wins = 0;
      for (const Sentence &total : totals)
        wins += total.errors[1] < total.errors[0];
      std::cout << "Probability of Set2 improving Set1: "
                << 100.0 * wins / totals.size() << '\n';
    }
    return 0;
  });
}
