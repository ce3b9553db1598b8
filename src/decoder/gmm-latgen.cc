#include "decoder/gmm-latgen.h"

#include "decoder/decode-table.h"
#include "decoder/gmm-search.h"
#include "decoder/lazy-graph.h"
#include "decoder/rescoring-expander.h"
#include "hmm/hmm-utils.h"
#include "lm/backoff-difference.h"
#include "util/kaldi-io.h"
#include "util/table-specifier.h"

namespace kaldi {
inline namespace cortado {

namespace {

SearchMaker SearchesWith(const GmmModel &model, float acoustic_scale) {
  return [&model, acoustic_scale](const std::string & /*key*/,
                                  Matrix<float> feats) {
    return [&model, acoustic_scale,
            feats = std::move(feats)](LatticeFasterDecoder *decoder) {
      SearchWithGmms(model, feats, acoustic_scale, decoder);
    };
  };
}

}  // namespace

int RunGmmLatgen(ParseOptions *po, int argc, char **argv) {
  LatgenOptions options;
  options.Register(po);
  const auto [model_file, graphs, feats_table, lattices, words, alignments] =
      po->Positional<4, 2>(argc, argv);
  const auto model = ReadKaldiObject<GmmModel>(model_file);
  DecodeWriter writer(options.writer, options.acoustic_scale, lattices, words,
                      alignments);
  DecodeTableInParallel(model.transitions, graphs, feats_table, options.search,
                        options.num_threads,
                        SearchesWith(model, options.acoustic_scale), &writer);
  return writer.Finish();
}

int RunGmmBigLmLatgen(ParseOptions *po, int argc, char **argv) {
  LatgenOptions options;
  options.Register(po);
  const auto [model_file, graphs, old_file, new_file, feats_table, lattices,
              words, alignments] = po->Positional<6, 2>(argc, argv);
  options.search.Check();
  const auto model = ReadKaldiObject<GmmModel>(model_file);
  const BackoffFstModel old_model(old_file), new_model(new_file);
  const auto with_decoder = [&](const FlatFst &fst, const DecoderUse &use) {
    BackoffFstModel added = new_model, subtracted = old_model;
    ModelDifference difference(&added, &subtracted);
    LazyGraph graph(std::make_unique<RescoringExpander>(fst, &difference),
                    model.transitions);
    LatticeFasterDecoder decoder(&graph, options.search);
    return use(&decoder);
  };
  DecodeWriter writer(options.writer, options.acoustic_scale, lattices, words,
                      alignments);
  const SearchMaker make_search = SearchesWith(model, options.acoustic_scale);
  if (ParseRspecifier(graphs)) {
    const auto checked = [&](const FlatFst &fst, const DecoderUse &use) {
      CheckGraphFitsModel(fst, model.transitions);
      return with_decoder(fst, use);
    };
    DecodeGraphTable(checked, graphs, feats_table, options.num_threads,
                     make_search, &writer);
  } else {
    const FlatFst fst = ReadGraphFor(model.transitions, graphs);
    DecodeTableWith(
        [&](const DecoderUse &use) { return with_decoder(fst, use); },
        feats_table, options.num_threads, make_search, &writer);
  }
  return writer.Finish();
}

}  // namespace cortado
}  // namespace kaldi
