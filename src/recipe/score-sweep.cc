#include "recipe/score-sweep.h"

#include <algorithm>

#include "lat/lattice-paths.h"
#include "lat/lattice-tables.h"
#include "util/kaldi-table.h"
#include "util/ordered-tasks.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

namespace {

using Setting = ScoreSweep::Setting;

std::vector<Setting> SettingsOf(const ScoreSweepOptions &options) {
  constexpr int32 kHighestWeight = 1000;
  std::vector<Setting> settings;
  for (const std::string &text : Split(options.penalties, ",")) {
    float penalty = 0;
    if (!ParseNumber(text, &penalty))
      KALDI_ERR << "--word-ins-penalty must be numbers separated by commas.";
    for (int32 weight = options.lowest_weight;
         weight > 0 &&
         weight <= std::min(options.highest_weight, kHighestWeight);
         ++weight)
      settings.push_back(
          {weight, penalty, "wer_" + std::to_string(weight) + '_' + text});
  }
  if (settings.empty() || options.highest_weight > kHighestWeight)
    KALDI_ERR << "Give a penalty, and weights from 1 to " << kHighestWeight
              << '.';
  return settings;
}

std::vector<int32> BestWords(FlatLattice lattice, const Setting &setting) {
  ScaleLattice({1.0, 1.0 / setting.weight}, &lattice);
  AddWordInsertionPenalty(setting.penalty, &lattice);
  return lattice.Empty() ? std::vector<int32>()
                         : SummarizePath(BestPath(lattice)).words;
}

}  // namespace

void ScoreSweepOptions::Register(OptionsItf *options) {
  options->Register("min-lmwt", &lowest_weight,
                    "The lowest weight; the acoustic costs are divided by it");
  options->Register("max-lmwt", &highest_weight, "The highest");
  options->Register("word-ins-penalty", &penalties,
                    "The costs to try adding to each word");
  options->Register("ignore-words", &ignored_words,
                    "Words to leave out on both sides, separated by spaces");
  RegisterNumThreads(options, &num_threads);
}

ScoreSweep::ScoreSweep(const ScoreSweepOptions &options,
                       const SymbolMap &symbols,
                       const std::string &lattice_rspecifier,
                       const std::string &scratch_dir)
    : symbols_(symbols),
      ignored_(Split(options.ignored_words)),
      settings_(SettingsOf(options)),
      records_(RecordFile::Create(scratch_dir)) {
  size_t num_records = 0;
  OrderedTasks tasks(options.num_threads);
  ForEachLattice(
      lattice_rspecifier, [&](const std::string &key, FlatLattice *lattice) {
        TopSortAndTrim(lattice);
        first_records_[key] = num_records;
        tasks.Run([this, first = num_records, sorted = std::move(*lattice)] {
          for (size_t i = 0; i < settings_.size(); ++i)
            records_.Put(first + i, BestWords(sorted, settings_[i]));
          return [] {};
        });
        num_records += settings_.size();
        return true;
      });
  tasks.Finish();
}

ScoreSweep::Words ScoreSweep::Hypothesis(size_t record) const {
  return Split(symbols_.Join(records_.Get<std::vector<int32>>(record)));
}

ScoreSweep::Words ScoreSweep::WithoutIgnored(Words words) const {
  for (const std::string &word : ignored_)
    words.erase(std::remove(words.begin(), words.end(), word), words.end());
  return words;
}

void ScoreSweep::Score(const std::string &key, const Words &reference) {
  const Words scored = WithoutIgnored(reference);
  const auto found = first_records_.find(key);
  const bool is_absent = found == first_records_.end();
  for (size_t i = 0; i < settings_.size(); ++i) {
    WordErrors &errors = settings_[i].errors;
    errors.absent += is_absent ? 1 : 0;
    errors.Add(scored, is_absent
                           ? Words()
                           : WithoutIgnored(Hypothesis(found->second + i)));
  }
}

const Setting &ScoreSweep::Best() const {
  return *std::min_element(settings_.begin(), settings_.end(),
                           [](const Setting &a, const Setting &b) {
                             return a.errors.edits.Total() <
                                    b.errors.edits.Total();
                           });
}

void ScoreSweep::WriteBest(const std::string &wspecifier) const {
  const size_t best = &Best() - settings_.data();
  TableWriter<Words> writer(wspecifier);
  for (const auto &[key, first] : first_records_)
    writer.Write(key, Hypothesis(first + best));
  writer.Close();
}

}  // namespace cortado
}  // namespace kaldi
