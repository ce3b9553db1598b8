// From a segment's raw lattice to its words: determinized, rescored, weighed,
// aligned and timed.

#pragma once

#include <optional>

#include "cudapipeline/lattice-finisher.h"
#include "lm/const-arpa-lm.h"
#include "lm/fst-language-model.h"
#include "recognizer/recognizer.h"

namespace kaldi {
inline namespace cortado {

// Any number of threads may share one.
class SegmentFinisher {
 public:
  // Reads the language models. `folder` must outlive this object.
  explicit SegmentFinisher(const ModelFolder &folder);

  // Its stream began at `offset_seconds`. A fault becomes its error.
  RecognizedSegment Finish(const std::string &name, SegmentResult segment,
                           const RecognizerOptions &options,
                           double offset_seconds);
  // Of a lattice that begins at `start_seconds`.
  std::vector<RecognizedWord> TimedWords(FlatLattice lattice,
                                         double start_seconds) const;

 private:
  void Rescore(const std::string &name, FlatLattice *lattice) const;
  void SetWords(const std::string &name, const SegmentResult &segment,
                const RecognizerOptions &options, RecognizedSegment *result);

  const ModelFolder &folder_;
  LatticeFinisher determinizer_;
  const FlatLatticePostprocessor postprocessor_;
  std::optional<FstLanguageModel> old_lm_;
  ConstArpaLm new_lm_;
};

}  // namespace cortado
}  // namespace kaldi
