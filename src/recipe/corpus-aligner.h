// The transcripts of a corpus, their graphs and their alignments.

#pragma once

#include "decoder/gmm-search.h"
#include "hmm/training-graphs.h"
#include "recipe/gmm-corpus.h"

namespace kaldi {
inline namespace cortado {

// What the GMM steps need of a lang directory.
struct LangPhones {
  explicit LangPhones(const std::string &lang_dir);

  IntegerSet silence, optional_silence;
};

struct CorpusAlignerOptions {
  AlignOptions align{10, 40, false, 0.1f, {1, 0.1f}};
  float boost_silence = 1;
  FmllrOptions fmllr;
  float silence_weight = 0;

  void Register(OptionsItf *options);
};

class CorpusAligner {
 public:
  // `corpus` must outlive this. The transcripts are word ids.
  CorpusAligner(const CorpusAlignerOptions &options, GmmCorpus *corpus,
                const std::string &lang_dir,
                std::string transcripts_rspecifier);

  RecordFile alignments, graphs;  // by utterance

  // Empty for an utterance that has none.
  std::vector<int32> Alignment(size_t u) const {
    return alignments.Get<std::vector<int32>>(u);
  }
  // Gives each utterance align(u), which is called from many threads.
  void SetAlignments(
      const std::function<std::optional<std::vector<int32>>(size_t)> &align);
  void ReadAlignments(const std::string &rspecifier);
  void WriteAlignments(const std::string &wspecifier) const;

  // Call before the functions below, and again for another tree.
  void CompileGraphs(const TransitionModel &model,
                     const ContextDependency &tree);
  FlatFst Graph(size_t u) const { return graphs.Get<FlatFst>(u); }

  GmmModel WithSilenceBoosted(GmmModel model) const;
  // Logs the totals, and returns how many aligned. `beam` is 0 for that of the
  // options.
  int64 Align(const GmmModel &model, float beam = 0);

  // Of the alignment, with silence weighted down; empty if there is none.
  Posterior SpeechPosterior(const TransitionModel &model, size_t u) const;
  // Fits each speaker to `target`, with the Gaussians' posteriors under
  // `scorer` for the current features.
  void Adapt(const GmmModel &scorer, const GmmModel &target);

 private:
  const CorpusAlignerOptions options_;
  GmmCorpus &corpus_;
  const std::string lang_dir_, transcripts_;
  const LangPhones phones_;
};

// From a file such as phones/silence.csl.
IntegerSet ReadPhoneList(const std::string &rxfilename);

}  // namespace cortado
}  // namespace kaldi
