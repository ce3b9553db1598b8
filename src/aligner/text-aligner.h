// The times of a transcript's words and phones, from a model folder.

#pragma once

#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "aligner/aligned-text.h"
#include "aligner/piece-aligner.h"
#include "recognizer/model-folder.h"
#include "tree/context-dep.h"

namespace kaldi {
inline namespace cortado {

class TextAligner {
 public:
  // `lexicon_rxfilename` may be empty, or adds to the folder's pronunciations.
  TextAligner(const std::string &folder, const ModelFlags &flags,
              const std::string &lexicon_rxfilename);

  // Runs the network on `stream`. `channel` is from 0, or kMixOfChannels.
  AlignedText Align(const Stream &stream, MatmulPrecision precision,
                    std::istream &audio, int32 channel,
                    const std::vector<std::string> &transcript) const;

 private:
  std::vector<WordToAlign> FindWords(
      const FirstPass &first_pass, double frame_seconds,
      const std::vector<std::string> &transcript) const;

  const ModelFolder folder_;
  const ContextDependency tree_;
  Lexicon lexicon_;
  std::optional<DecodingGraph> graph_;
};

}  // namespace cortado
}  // namespace kaldi
