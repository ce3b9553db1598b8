#include <utility>

#include "hmm/graph-table-compiler.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Makes the graph of each transcript from the phones of its own words, which a
table holds under KEY.0, KEY.1 and so on. Phone 1 is the optional silence.

Usage: compile-train-graphs-without-lexicon [options] <tree> <model> \
         <transcripts-rspecifier> <phones-rspecifier> <graphs-wspecifier>
 e.g.: compile-train-graphs-without-lexicon tree final.mdl ark:text.int \
         ark:text-phone.int ark:graphs.fsts
)";

using PhonesTable = RandomAccessTableReader<std::vector<int32>>;

FlatFst Pronounce(const std::string &key, const std::vector<int32> &words,
                  PhonesTable *table) {
  constexpr int32 kSilence = 1;
  FlatFst fst;
  fst.start = 0;
  const auto add_phone = [&](int32 phone, int32 word) {
    const int32 state = fst.AddState();
    fst.AddArcToLastState({phone, word, 0.0f, state + 1});
  };
  const auto add_optional_silence = [&] {
    add_phone(kSilence, 0);
    fst.AddArcToLastState({0, 0, 0.0f, fst.NumStates()});
  };
  add_optional_silence();
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string word_key = key + '.' + std::to_string(i);
    if (!table->HasKey(word_key) || table->Value(word_key).empty())
      KALDI_ERR << "The table of phones has none for " << word_key
                << "; add them.";
    int32 word = words[i];
    for (const int32 phone : table->Value(word_key))
      add_phone(phone, std::exchange(word, 0));
    add_optional_silence();
  }
  fst.AddState(0.0f);
  return fst;
}

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    GraphTableCompiler program;
    ParseOptions po(kUsage);
    program.Register(&po);
    const auto [tree, model, from, phones_table, to] =
        po.Positional<5>(argc, argv);
    PhonesTable phones(phones_table);
    const int64 num_done = program.Run<std::vector<int32>>(
        tree, model, "", from, to,
        [&](const TrainingGraphCompiler &compiler, const std::string &key,
            const std::vector<int32> &words) {
          return compiler.CompilePhones(Pronounce(key, words, &phones));
        });
    return num_done > 0 ? 0 : 1;
  });
}
