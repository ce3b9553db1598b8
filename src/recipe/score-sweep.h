// Scores lattices at many language-model weights and insertion penalties.

#pragma once

#include <map>
#include <string>
#include <vector>

#include "fstext/symbol-map.h"
#include "recipe/record-file.h"
#include "util/edit-distance.h"
#include "util/options-itf.h"

namespace kaldi {
inline namespace cortado {

struct ScoreSweepOptions {
  int32 lowest_weight = 7;
  int32 highest_weight = 17;
  std::string penalties = "0.0,0.5,1.0";
  std::string ignored_words;
  int32 num_threads = 1;

  void Register(OptionsItf *options);
};

class ScoreSweep {
 public:
  using Words = std::vector<std::string>;

  struct Setting {
    int32 weight;
    float penalty;
    std::string name;  // such as wer_7_0.5
    WordErrors errors = {};
  };

  // Finds each lattice's best words at each setting, and keeps them on disk in
  // `scratch_dir`. `symbols` must outlive this object.
  ScoreSweep(const ScoreSweepOptions &options, const SymbolMap &symbols,
             const std::string &lattice_rspecifier,
             const std::string &scratch_dir);

  // A reference without a lattice counts as deleted.
  void Score(const std::string &key, const Words &reference);

  const std::vector<Setting> &Settings() const { return settings_; }
  // Of those with the fewest errors, the first.
  const Setting &Best() const;
  // The transcripts at that setting, in the order of their keys.
  void WriteBest(const std::string &wspecifier) const;

 private:
  Words Hypothesis(size_t record) const;
  Words WithoutIgnored(Words words) const;

  const SymbolMap &symbols_;
  const Words ignored_;
  std::vector<Setting> settings_;
  // A lattice has a record for each setting, one after another.
  RecordFile records_;
  std::map<std::string, size_t> first_records_;
};

}  // namespace cortado
}  // namespace kaldi
