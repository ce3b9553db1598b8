#include "decoder/forced-alignment.h"

#include "decoder/lattice-faster-decoder.h"
#include "lat/lattice-paths.h"

namespace kaldi {
inline namespace cortado {

namespace {

// Lets paths run on past the end into a copy of the graph where none can end.
// A path that uses up the words too early then wins the beam and fails,
// instead of passing for an alignment.
FlatFst WithBlindAlley(const FlatFst &graph) {
  FlatFst result;
  result.start = graph.start;
  for (const int32 offset : {0, graph.NumStates()}) {
    for (int32 state = 0; state < graph.NumStates(); ++state) {
      result.AddState(offset == 0 ? graph.finals[state] : kInfiniteCost);
      for (const FlatArc &arc : graph.Arcs(state))
        result.AddArcToLastState(
            {arc.ilabel, arc.olabel, arc.weight, arc.nextstate + offset});
      if (result.finals.back() != kInfiniteCost)
        result.AddArcToLastState(
            {0, 0, graph.finals[state], graph.start + graph.NumStates()});
    }
  }
  return result;
}

}  // namespace

FrameScores MatrixScores(const TransitionModel &model,
                         MatrixView<const float> log_likelihoods) {
  if (log_likelihoods.rows > 0 && log_likelihoods.cols != model.NumPdfs())
    KALDI_ERR << "The scores have " << log_likelihoods.cols
              << " columns but the model has " << model.NumPdfs()
              << " pdfs; use the model that they were computed with.";
  return {log_likelihoods.rows, [log_likelihoods](int32 frame, int32 pdf) {
            return log_likelihoods(frame, pdf);
          }};
}

void AlignOptions::Register(OptionsItf *options) {
  options->Register("beam", &beam, "Drop paths this far behind the best");
  options->Register("retry-beam", &retry_beam,
                    "A wider beam to try if the first fails; 0 for none");
  options->Register("careful", &careful,
                    "Also fail where the transcript runs out too early");
  options->Register("acoustic-scale", &acoustic_scale,
                    "Multiplies the log-likelihoods");
  scales.Register(options);
}

ForcedAlignment AlignUtterance(const AlignOptions &options,
                               const TransitionModel &model,
                               const std::string &key, FlatFst graph,
                               const FrameScores &scores) {
  if (options.retry_beam != 0 && options.retry_beam <= options.beam)
    KALDI_ERR << "--retry-beam must be 0 or wider than --beam.";
  ForcedAlignment result;
  if (graph.start == kNoState || scores.num_frames == 0) {
    KALDI_WARN << (scores.num_frames == 0 ? "Zero-length utterance: "
                                          : "Empty decoding graph for ")
               << key;
    return result;
  }
  AddTransitionCosts(model, options.scales, &graph);
  const DecodingGraph laid_out(options.careful ? WithBlindAlley(graph) : graph,
                               model);
  LatticeFasterDecoderConfig config;
  config.min_active = 20;
  config.lattice_beam = 0.01f;  // only the best path is wanted
  // Pruning only saves memory, which a short utterance needs little of.
  config.prune_interval = 2000;
  for (const float beam : {options.beam, options.retry_beam}) {
    if (beam == 0 && config.beam == options.beam) break;
    result.retried = beam != options.beam;
    if (result.retried)
      KALDI_WARN << "Retrying utterance " << key << " with beam " << beam;
    config.beam = beam;
    LatticeFasterDecoder decoder(laid_out, config);
    decoder.AdvanceDecoding(scores.num_frames, scores.log_likelihood,
                            options.acoustic_scale);
    if (!decoder.ReachedFinal()) continue;
    PathSummary path = SummarizePath(decoder.GetBestPath());
    return {std::move(path.alignment), path.graph_cost + path.acoustic_cost,
            result.retried};
  }
  KALDI_WARN << "Did not successfully decode file " << key
             << ", len = " << scores.num_frames;
  return result;
}

void AlignmentTotals::Add(const ForcedAlignment &alignment) {
  ++(alignment.transition_ids.empty() ? num_failed_ : num_done_);
  num_retried_ += alignment.retried ? 1 : 0;
  num_frames_ += static_cast<int64>(alignment.transition_ids.size());
  cost_ += alignment.cost;
}

void AlignmentTotals::Log(float acoustic_scale) const {
  KALDI_LOG << "Overall log-likelihood per frame is "
            << -cost_ / acoustic_scale /
                   static_cast<double>(std::max<int64>(num_frames_, 1))
            << " over " << num_frames_ << " frames.";
  KALDI_LOG << "Retried " << num_retried_ << " out of "
            << num_done_ + num_failed_ << " utterances.";
  KALDI_LOG << "Done " << num_done_ << ", errors on " << num_failed_;
}

}  // namespace cortado
}  // namespace kaldi
