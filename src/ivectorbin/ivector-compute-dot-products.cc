#include "speaker/trials.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Scores trials without a model. For each line "first-key second-key", it writes
both keys and their vectors' dot product.

Usage: ivector-compute-dot-products [options] <trials> <first-rspecifier> \
         <second-rspecifier> <scores-out>
 e.g.: ivector-compute-dot-products trials ark:speakers.ark ark:test.ark scores
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    const auto [trials, first_table, second_table, to] =
        po.Positional<4>(argc, argv);
    RandomAccessTableReader<Vector<double>> first(first_table),
        second(second_table);
    const auto lookup = [](auto *table) {
      return [table](const std::string &key) {
        return table->HasKey(key) ? &table->Value(key) : nullptr;
      };
    };
    return ScoreTrials(trials, lookup(&first), lookup(&second), to) > 0 ? 0 : 1;
  });
}
