#include "decoder/gmm-search.h"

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

void SearchWithGmms(const GmmModel &model, MatrixView<const float> feats,
                    float acoustic_scale, LatticeFasterDecoder *decoder) {
  model.CheckFeatures(feats);
  decoder->AdvanceDecoding(
      feats.rows,
      [&](int32 frame, int32 pdf) {
        return model.pdfs[pdf].LogLikelihood(feats.Row(frame));
      },
      acoustic_scale);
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

ForcedAlignment AlignWithGmms(const AlignOptions &options,
                              const GmmModel &model, const std::string &key,
                              FlatFst graph, MatrixView<const float> feats) {
  if (options.retry_beam != 0 && options.retry_beam <= options.beam)
    KALDI_ERR << "--retry-beam must be 0 or wider than --beam.";
  ForcedAlignment result;
  if (graph.start == kNoState || feats.rows == 0) {
    KALDI_WARN << (feats.rows == 0 ? "Zero-length utterance: "
                                   : "Empty decoding graph for ")
               << key;
    return result;
  }
  AddTransitionCosts(model.transitions, options.scales, &graph);
  const DecodingGraph laid_out(options.careful ? WithBlindAlley(graph) : graph,
                               model.transitions);
  LatticeFasterDecoderConfig config;
  config.min_active = 20;
  config.lattice_beam = 0.01f;  // only the best path is wanted
  config.prune_interval = 100;
  for (const float beam : {options.beam, options.retry_beam}) {
    if (beam == 0 && config.beam == options.beam) break;
    result.retried = beam != options.beam;
    if (result.retried)
      KALDI_WARN << "Retrying utterance " << key << " with beam " << beam;
    config.beam = beam;
    LatticeFasterDecoder decoder(laid_out, config);
    SearchWithGmms(model, feats, options.acoustic_scale, &decoder);
    if (!decoder.ReachedFinal()) continue;
    PathSummary path = SummarizePath(decoder.GetBestPath());
    return {std::move(path.alignment), path.graph_cost + path.acoustic_cost,
            result.retried};
  }
  KALDI_WARN << "Did not successfully decode file " << key
             << ", len = " << feats.rows;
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
