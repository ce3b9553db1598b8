#include "lat/lattice-postprocessor.h"

namespace kaldi {
inline namespace cortado {

void LatticePostprocessorConfig::Register(OptionsItf *opts) {
  word_options.Register(opts);
  mbr_options.Register(opts);
  RegisterPostprocessorFlags(
      opts, {&word_boundary_rxfilename, &max_expand, &scales.acoustic,
             &scales.graph, &scales.acoustic_to_graph,
             &scales.graph_to_acoustic, &word_insertion_penalty});
}

void RegisterPostprocessorFlags(OptionsItf *opts,
                                const PostprocessorFlags &targets) {
  opts->Register("word-boundary-rxfilename", targets.word_boundaries,
                 "phones/word_boundary.int, for exact word times");
  opts->Register("max-expand", targets.max_expand,
                 "If positive, leave unaligned a lattice that would grow by "
                 "more than this factor");
  opts->Register("acoustic-scale", targets.acoustic_scale,
                 "Multiplies the acoustic costs");
  opts->Register("lm-scale", targets.graph_scale, "Multiplies the graph costs");
  opts->Register("acoustic2lm-scale", targets.acoustic_to_graph,
                 "Adds this times the acoustic cost to the graph cost");
  opts->Register("lm2acoustic-scale", targets.graph_to_acoustic,
                 "Adds this times the graph cost to the acoustic cost");
  opts->Register("word-ins-penalty", targets.word_penalty,
                 "Added to the graph cost of each word");
}

FlatLatticePostprocessor::FlatLatticePostprocessor(
    const LatticePostprocessorConfig &config, const TransitionModel &model)
    : config_(config), model_(model) {
  if (!config.word_boundary_rxfilename.empty())
    word_boundaries_.emplace(config.word_options,
                             config.word_boundary_rxfilename);
}

void FlatLatticePostprocessor::Apply(const std::string &key,
                                     FlatLattice *lattice) const {
  if (!ApplyInSilence(lattice))
    KALDI_WARN << "The words of " << key
               << " did not all align, so some of their times are rough.";
}

bool FlatLatticePostprocessor::ApplyInSilence(FlatLattice *lattice) const {
  ScaleLattice(config_.scales, lattice);
  AddWordInsertionPenalty(config_.word_insertion_penalty, lattice);
  if (!word_boundaries_) return true;
  FlatLattice aligned;
  const bool all_aligned = WordAlignLattice(
      *lattice, model_, *word_boundaries_,
      MaxAlignedStates(config_.max_expand, *lattice), &aligned);
  if (!aligned.Empty()) *lattice = std::move(aligned);
  return all_aligned;
}

}  // namespace cortado
}  // namespace kaldi
