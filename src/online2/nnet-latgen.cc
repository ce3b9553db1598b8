#include "online2/nnet-latgen.h"

#include <optional>
#include <tuple>

#include "decoder/decode-table.h"
#include "decoder/lazy-graph.h"
#include "nnet3am/chain-defaults.h"
#include "nnet3plan/utterance-scorer.h"
#include "util/object-pool.h"

namespace kaldi {
inline namespace cortado {

namespace {

// Each thread composes for itself, and keeps the states for later utterances
// until they take too much memory.
void DecodeTableLazily(const TransitionModel &model, const LookaheadFst &fst,
                       const std::string &feats_table,
                       const LatgenOptions &options,
                       const SearchMaker &make_search, DecodeWriter *writer) {
  constexpr size_t kMostBytes = size_t{512} << 20;
  using Kept = std::optional<LazyGraph>;
  ObjectPool<Kept> graphs([] { return std::make_unique<Kept>(); });
  const auto with_decoder = [&](const DecoderUse &use) {
    return graphs.With([&](Kept *graph) {
      if (!*graph || (*graph)->Bytes() > kMostBytes) graph->emplace(fst, model);
      LatticeFasterDecoder decoder(&**graph, options.search);
      return use(&decoder);
    });
  };
  DecodeTableWith(with_decoder, feats_table, options.num_threads, make_search,
                  writer);
}

}  // namespace

int RunNnetLatgen(ParseOptions *po, int argc, char **argv, GraphKind kind) {
  LatgenOptions options;
  nnet3::UtteranceScorerOptions scorer_options;
  options.Register(po);
  scorer_options.Register(po);
  std::string model_file, graph, grammar, disambig, feats_table, lattices,
      words, alignments;
  if (kind == GraphKind::kLookahead)
    std::tie(model_file, graph, grammar, disambig, feats_table, lattices, words,
             alignments) = std::tuple_cat(po->Positional<6, 2>(argc, argv));
  else
    std::tie(model_file, graph, feats_table, lattices, words, alignments) =
        std::tuple_cat(po->Positional<4, 2>(argc, argv));
  options.search.Check();
  TransitionModel transitions;
  nnet3::AmNnetSimple model;
  ReadAcousticModel(model_file, &transitions, &model);
  CheckNumPdfs(transitions, model, model_file);
  WarnOfChainDefaults(*po, model, model_file);

  const auto make_scorer = [&] {
    return std::make_unique<nnet3::ScorerWithStream>(
        DeviceKind::kCpu, MatmulPrecision::kFloat32, model.GetNnet(),
        model.Priors(), scorer_options);
  };
  const auto reader = make_scorer();  // of the i-vectors
  ObjectPool<nnet3::ScorerWithStream> scorers(make_scorer);
  DecodeWriter writer(options.writer, options.acoustic_scale, lattices, words,
                      alignments);
  const auto make_search = [&](const std::string &key,
                               Matrix<float> feats) -> UtteranceSearch {
    const Matrix<float> *found =
        reader->scorer.IvectorsOf(key, feats.NumRows());
    if (found == nullptr) return nullptr;
    return [&, key, feats = std::move(feats),
            ivectors = *found](LatticeFasterDecoder *decoder) {
      const Matrix<float> scores = scorers.With([&](auto *lent) {
        return lent->scorer.Outputs(key, feats, ivectors);
      });
      decoder->AdvanceDecoding(scores, options.acoustic_scale);
    };
  };
  if (kind == GraphKind::kLookahead)
    DecodeTableLazily(transitions,
                      ReadLookaheadFor(transitions, graph, grammar, disambig),
                      feats_table, options, make_search, &writer);
  else
    DecodeTableInParallel(transitions, graph, feats_table, options.search,
                          options.num_threads, make_search, &writer);
  return writer.Finish(scorer_options.frame_subsampling_factor);
}

}  // namespace cortado
}  // namespace kaldi
