// Searches all utterances of a corpus with GMMs, on its threads.

#pragma once

#include <string>

#include "decoder/decode-writer.h"
#include "recipe/corpus-aligner.h"

namespace kaldi {
inline namespace cortado {

// Speakers are adapted to the lattices of a narrow search with another model.
struct FirstPassOptions {
  std::string model_file;  // none means no first pass
  float beam = 10;
  int32 max_active = 2000;
  std::string silence_phones;
  float silence_weight = 0.01f;
  FmllrOptions fmllr;
  std::string transforms_wspecifier;

  void Register(OptionsItf *options);
  void Check() const;
};

struct CorpusDecodingOptions {
  LatticeFasterDecoderConfig search;
  float acoustic_scale = 0.1f;
  FirstPassOptions first_pass;

  void Register(OptionsItf *options);
};

// A first pass leaves its transforms in `corpus`.
void DecodeCorpus(const CorpusDecodingOptions &options, const GmmModel &model,
                  const DecodingGraph &graph, GmmCorpus *corpus,
                  DecodeWriter *writer);

// Searches each utterance's own graph, which `aligner` has compiled, and keeps
// the phone sequences within `beam` of the best.
void WriteAlignmentLattices(const GmmCorpus &corpus,
                            const CorpusAligner &aligner, const GmmModel &model,
                            const AlignOptions &options, float beam,
                            int32 min_active, DecodeWriter *writer);

}  // namespace cortado
}  // namespace kaldi
