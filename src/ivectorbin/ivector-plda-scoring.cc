#include <unordered_map>

#include "speaker/plda-scoring.h"
#include "speaker/trials.h"
#include "util/kaldi-io.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Scores trials by a PLDA model. For each line "enrolled-key test-key", it writes
both keys and the log-likelihood ratio of their having one speaker.

Usage: ivector-plda-scoring [options] <plda> <enrolled-rspecifier> \
         <test-rspecifier> <trials> <scores-out>
 e.g.: ivector-plda-scoring --num-utts=ark:num_utts plda ark:speakers.ark \
         ark:test.ark trials scores
)";

class KeyedVectors {
 public:
  void Add(const std::string &key, Vector<double> vector) {
    if (!vectors_.emplace(key, std::move(vector)).second)
      KALDI_ERR << "The key is repeated; keep one.";
  }
  const Vector<double> *operator()(const std::string &key) const {
    const auto found = vectors_.find(key);
    return found == vectors_.end() ? nullptr : &found->second;
  }

 private:
  std::unordered_map<std::string, Vector<double>> vectors_;
};

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    PldaScoringOptions options;
    std::string counts_table;
    ParseOptions po(kUsage);
    options.Register(&po);
    po.Register("num-utts", &counts_table,
                "Table of how many vectors each enrolled one averages; else 1");
    const auto [plda_file, enrolled_table, test_table, trials, to] =
        po.Positional<5>(argc, argv);
    const auto plda = ReadKaldiObject<Plda>(plda_file);
    RandomAccessTableReader<int32> counts(counts_table);
    KeyedVectors enrolled, tests;
    ForEachVector(
        enrolled_table, [&](const std::string &key, const Vector<float> &mean) {
          if (counts.IsOpen() && !counts.HasKey(key))
            KALDI_WARN << "Number of utterances not given for speaker " << key;
          else
            enrolled.Add(key, EnrolmentCoefficients(
                                  options, plda, mean,
                                  counts.IsOpen() ? counts.Value(key) : 1));
        });
    ForEachVector(test_table,
                  [&](const std::string &key, const Vector<float> &vector) {
                    tests.Add(key, TestPowers(options, plda, vector));
                  });
    return ScoreTrials(trials, std::cref(enrolled), std::cref(tests), to) > 0
               ? 0
               : 1;
  });
}
