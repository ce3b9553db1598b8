#include <algorithm>
#include <map>

#include "fstext/symbol-map.h"
#include "lat/lattice-paths.h"
#include "lat/lattice-tables.h"
#include "recipe/record-file.h"
#include "util/edit-distance.h"
#include "util/entry-context.h"
#include "util/kaldi-io.h"
#include "util/ordered-tasks.h"
#include "util/parse-options.h"
#include "util/program.h"
#include "util/text-utils.h"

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

using Words = std::vector<std::string>;

struct Setting {
  int32 weight;
  std::string penalty_text;
  float penalty;
  WordErrors errors = {};
};

std::vector<int32> BestWords(FlatLattice lattice, const Setting &setting) {
  ScaleLattice({1.0, 1.0 / setting.weight}, &lattice);
  AddWordInsertionPenalty(setting.penalty, &lattice);
  return lattice.Empty() ? std::vector<int32>()
                         : SummarizePath(BestPath(lattice)).words;
}

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    int32 lowest = 7, highest = 17, num_threads = 1;
    std::string penalties = "0.0,0.5,1.0", ignored_list;
    ParseOptions po(kUsage);
    po.Register("min-lmwt", &lowest,
                "The lowest weight; the acoustic costs are divided by it");
    po.Register("max-lmwt", &highest, "The highest");
    po.Register("word-ins-penalty", &penalties,
                "The costs to try adding to each word");
    po.Register("ignore-words", &ignored_list,
                "Words to leave out on both sides, separated by spaces");
    RegisterNumThreads(&po, &num_threads);
    const auto arguments = po.Positional<4, 1>(argc, argv);
    const SymbolMap symbols(arguments[0]);
    constexpr int32 kHighestWeight = 1000;
    std::vector<Setting> settings;
    for (const std::string &text : Split(penalties, ",")) {
      float penalty = 0;
      if (!ParseNumber(text, &penalty))
        KALDI_ERR << "--word-ins-penalty must be numbers separated by commas.";
      for (int32 weight = lowest;
           weight > 0 && weight <= std::min(highest, kHighestWeight); ++weight)
        settings.push_back({weight, text, penalty});
    }
    if (settings.empty() || highest > kHighestWeight)
      KALDI_ERR << "Give a penalty, and weights from 1 to " << kHighestWeight
                << '.';

    // A lattice has a record of the best words for each setting.
    RecordFile records = RecordFile::Create(arguments[3]);
    std::map<std::string, size_t> first_records;
    size_t num_records = 0;
    OrderedTasks tasks(num_threads);
    ForEachLattice(
        arguments[2], [&](const std::string &key, FlatLattice *lattice) {
          TopSortAndTrim(lattice);
          first_records[key] = num_records;
          tasks.Run([&, first = num_records, sorted = std::move(*lattice)] {
            for (size_t i = 0; i < settings.size(); ++i)
              records.Put(first + i, BestWords(sorted, settings[i]));
            return [] {};
          });
          num_records += settings.size();
          return true;
        });
    tasks.Finish();
    const auto hypothesis = [&](size_t first_record, size_t setting) {
      return symbols.Join(
          records.Get<std::vector<int32>>(first_record + setting));
    };

    const Words ignored = Split(ignored_list);
    const auto scored = [&](Words words) {
      for (const std::string &word : ignored)
        words.erase(std::remove(words.begin(), words.end(), word), words.end());
      return words;
    };
    for (const auto &[key, words] : ReadTable<Words>(arguments[1])) {
      const Words reference = scored(words);
      const auto found = first_records.find(key);
      const bool is_absent = found == first_records.end();
      for (size_t i = 0; i < settings.size(); ++i) {
        settings[i].errors.absent += is_absent ? 1 : 0;
        settings[i].errors.Add(
            reference,
            is_absent ? Words() : scored(Split(hypothesis(found->second, i))));
      }
    }
    const Setting &best = *std::min_element(
        settings.begin(), settings.end(),
        [](const Setting &a, const Setting &b) {
          return a.errors.edits.Total() < b.errors.edits.Total();
        });
    if (best.errors.absent == best.errors.sentences || best.errors.words == 0)
      KALDI_ERR << "There is nothing to score: " << arguments[1]
                << " has no words for the keys of " << arguments[2] << '.';
    for (const Setting &setting : settings)
      WriteTo(arguments[3] + "/wer_" + std::to_string(setting.weight) + '_' +
                  setting.penalty_text,
              [&](std::ostream &os) { os << setting.errors.Report(); });
    TableWriter<Words> writer(arguments[4]);
    for (const auto &[key, record] : first_records)
      writer.Write(key, Split(hypothesis(record, &best - settings.data())));
    writer.Close();
    KALDI_LOG << "The best is wer_" << best.weight << '_' << best.penalty_text;
    return 0;
  });
}
