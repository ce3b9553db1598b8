#include "decoder/decode-table.h"

#include "util/entry-context.h"
#include "util/kaldi-table.h"
#include "util/table-specifier.h"

namespace kaldi {
inline namespace cortado {

void DecodeTable(const TransitionModel &model, const std::string &graphs,
                 const std::string &matrix_rspecifier,
                 const LatticeFasterDecoderConfig &config,
                 const ScoreFunction &score, DecodeWriter *writer) {
  const auto decode = [&](const std::string &key, Matrix<float> matrix,
                          LatticeFasterDecoder *decoder) {
    if (score(key, &matrix)) {
      writer->Decode(key, matrix, decoder);
    } else {
      writer->CountFailure();
    }
  };
  if (!ParseRspecifier(graphs)) {
    const DecodingGraph graph(graphs, model);
    LatticeFasterDecoder decoder(graph, config);
    for (auto &[key, matrix] : ReadTable<Matrix<float>>(matrix_rspecifier))
      decode(key, std::move(matrix), &decoder);
    return;
  }
  RandomAccessTableReader<Matrix<float>> matrices(matrix_rspecifier);
  for (const auto &[key, fst] : ReadTable<FlatFst>(graphs)) {
    if (!matrices.HasKey(key) || fst.start == kNoState) {
      KALDI_WARN << "Not decoding utterance " << key << " since "
                 << (fst.start == kNoState
                         ? "its graph is empty"
                         : "it is not in " + matrix_rspecifier);
      writer->CountFailure();
      continue;
    }
    const DecodingGraph graph = WithEntryContext(
        "Graph", key, graphs,
        [&model, &fst = fst] { return DecodingGraph(fst, model); });
    LatticeFasterDecoder decoder(graph, config);
    decode(key, matrices.Value(key), &decoder);
  }
}

}  // namespace cortado
}  // namespace kaldi
