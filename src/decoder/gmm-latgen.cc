#include "decoder/gmm-latgen.h"

#include "decoder/decode-table.h"
#include "decoder/gmm-search.h"
#include "util/kaldi-io.h"

namespace kaldi {
inline namespace cortado {

int RunGmmLatgen(ParseOptions *po, int argc, char **argv) {
  LatgenOptions options;
  options.Register(po);
  const auto [model_file, graphs, feats_table, lattices, words, alignments] =
      po->Positional<4, 2>(argc, argv);
  const auto model = ReadKaldiObject<GmmModel>(model_file);
  DecodeWriter writer(options.writer, options.acoustic_scale, lattices, words,
                      alignments);
  const auto make_search = [&](const std::string & /*key*/,
                               Matrix<float> feats) {
    return [&, feats = std::move(feats)](LatticeFasterDecoder *decoder) {
      SearchWithGmms(model, feats, options.acoustic_scale, decoder);
    };
  };
  DecodeTableInParallel(model.transitions, graphs, feats_table, options.search,
                        options.num_threads, make_search, &writer);
  return writer.Finish();
}

}  // namespace cortado
}  // namespace kaldi
