#include "lat/alignment-lexicon.h"

#include <algorithm>

#include "lat/arc-aligner.h"
#include "lat/word-align-lattice.h"
#include "util/integer-lists.h"

namespace kaldi {
inline namespace cortado {

namespace {

using Labels = std::map<std::vector<int32>, int32>;

// Tries every entry that a path's phones begin with. The wrong guesses become
// dead ends.
class LexiconAligner final : public ArcAligner {
 public:
  LexiconAligner(const TransitionModel &model, const Labels &labels,
                 const LexiconAlignOptions &options, bool keeps_partial_words)
      : ArcAligner(model, options.reorder, true),
        labels_(labels),
        partial_word_label_(options.partial_word_label),
        keeps_partial_words_(keeps_partial_words) {}

 private:
  bool AddArcs(Branch *branch) override {
    const Position &here = branch->position;
    const bool silence_may_grow =
        AddEntries(0, *branch, &branch->num_wordless_arcs);
    const bool word_may_grow =
        here.words.empty() ||
        AddEntries(here.words[0], *branch, &branch->num_word_arcs);
    if (!here.AtEnd()) return !silence_may_grow && !word_may_grow;
    if (keeps_partial_words_ && word_may_grow &&
        branch->num_wordless_arcs + branch->num_word_arcs == 0)
      AddArc(*branch, here.ids.size(), here.FirstWordOr(partial_word_label_),
             true);
    return true;
  }

  // Adds an arc for each entry of `word` that the branch begins with, but for
  // the shortest `num_added`. Returns whether more phones could make another.
  bool AddEntries(int32 word, const Branch &branch, size_t *num_added) {
    const Position &here = branch.position;
    std::vector<int32> key{word};
    for (size_t frame = 0, num_found = 0;;) {
      auto entry = labels_.lower_bound(key);
      if (entry != labels_.end() && entry->first == key) {
        if (++num_found > *num_added) {
          AddArc(branch, frame, entry->second, word != 0);
          ++*num_added;
        }
        ++entry;
      }
      if (entry == labels_.end() || entry->first.size() < key.size() ||
          !std::equal(key.begin(), key.end(), entry->first.begin()))
        return false;
      if (frame == here.ids.size()) return true;
      key.push_back(model_.TransitionIdToPhone(here.ids[frame]));
      frame = EndOfPhone(here, frame);
      if (frame == 0) {
        if (!here.AtEnd()) return true;
        fits_ = false;
        frame = here.ids.size();
      }
    }
  }

  const Labels &labels_;
  const int32 partial_word_label_;
  const bool keeps_partial_words_;
};

}  // namespace

AlignmentLexicon::AlignmentLexicon(const std::string &rxfilename) {
  for (std::vector<int32> &line : ReadIntegerLines(rxfilename)) {
    if (line.size() < (line[0] == 0 ? 3 : 2) ||
        *std::min_element(line.begin(), line.end()) < 0)
      KALDI_ERR << "Each line of " << rxfilename
                << " must be two word ids and the phones, as in "
                   "phones/align_lexicon.int.";
    const int32 label = line[1];
    line.erase(line.begin() + 1);
    if (labels_.emplace(line, label).first->second != label)
      KALDI_ERR << rxfilename << " gives one pronunciation of word " << line[0]
                << " two labels; remove one.";
  }
  if (labels_.empty())
    KALDI_ERR << rxfilename << " lists no words; use phones/align_lexicon.int.";
}

bool AlignmentLexicon::Align(const FlatLattice &lattice,
                             const TransitionModel &model,
                             const LexiconAlignOptions &options,
                             FlatLattice *aligned) const {
  FlatLattice result;
  if (options.max_expand > 0)
    PhoneAlignLattice(lattice, model, {options.reorder}, &result);
  const int32 max_states = MaxAlignedStates(options.max_expand, result);
  const auto run = [&](bool keeps_partial_words) {
    return LexiconAligner(model, labels_, options, keeps_partial_words)
        .Run(lattice, max_states, &result);
  };
  const bool fits = run(false) && !result.Empty();
  if (result.Empty()) run(true);
  *aligned = std::move(result);
  return fits;
}

}  // namespace cortado
}  // namespace kaldi
