// What it takes to exchange one language model for another.

#pragma once

#include <array>
#include <memory>
#include <string>

#include "fstext/flat-fst.h"
#include "lm/language-model.h"
#include "util/numbering.h"

namespace kaldi {
inline namespace cortado {

// An n-gram FST such as G.fst, read by its output labels. Unlike in
// FstLanguageModel, a back-off arc is taken only by a word that has no arc.
class BackoffFstModel final : public LanguageModel {
 public:
  explicit BackoffFstModel(const std::string &rxfilename);

  int32 Start() override { return fst_->start; }
  std::optional<Step> Next(int32 state, int32 word) override;
  float Final(int32 state) override;

 private:
  std::shared_ptr<const FlatFst> fst_;
};

// The costs of one model less those of another, for what both allow.
class ModelDifference final : public LanguageModel {
 public:
  // Both must outlive this.
  ModelDifference(LanguageModel *added, LanguageModel *subtracted)
      : added_(added), subtracted_(subtracted) {}

  int32 Start() override;
  std::optional<Step> Next(int32 state, int32 word) override;
  float Final(int32 state) override;

 private:
  LanguageModel *added_, *subtracted_;
  Numbering<std::array<int32, 2>> states_;
};

}  // namespace cortado
}  // namespace kaldi
