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
                const std::string &transcripts_rspecifier);

  // Empty for an utterance that has none.
  std::vector<std::vector<int32>> alignments;

  void ReadAlignments(const std::string &rspecifier);
  void WriteAlignments(const std::string &wspecifier) const;

  // Call before the functions below, and again for another tree.
  void CompileGraphs(const TransitionModel &model,
                     const ContextDependency &tree);
  const FlatFst &Graph(size_t u) const { return graphs_[u]; }

  GmmModel WithSilenceBoosted(GmmModel model) const;
  // Logs the totals. Throws if no utterance aligns. `beam` is 0 for that of the
  // options.
  void Align(const GmmModel &model, float beam = 0);

  // Of the alignment, with silence weighted down; empty if there is none.
  Posterior SpeechPosterior(const TransitionModel &model, size_t u) const;
  // Fits each speaker to `target`, with the Gaussians' posteriors under
  // `scorer` for the current features.
  void Adapt(const GmmModel &scorer, const GmmModel &target);

 private:
  const CorpusAlignerOptions options_;
  GmmCorpus &corpus_;
  const std::string lang_dir_;
  const LangPhones phones_;
  std::vector<std::optional<std::vector<int32>>> transcripts_;
  std::vector<FlatFst> graphs_;
};

// From a file such as phones/silence.csl.
IntegerSet ReadPhoneList(const std::string &rxfilename);

}  // namespace cortado
}  // namespace kaldi
