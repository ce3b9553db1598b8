#include "online2/nnet-latgen.h"

#include "decoder/decode-table.h"
#include "nnet3am/chain-defaults.h"
#include "nnet3plan/utterance-scorer.h"
#include "util/object-pool.h"

namespace kaldi {
inline namespace cortado {

int RunNnetLatgen(ParseOptions *po, int argc, char **argv) {
  LatgenOptions options;
  nnet3::UtteranceScorerOptions scorer_options;
  options.Register(po);
  scorer_options.Register(po);
  const auto [model_file, graphs, feats_table, lattices, words, alignments] =
      po->Positional<4, 2>(argc, argv);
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
  DecodeTableInParallel(transitions, graphs, feats_table, options.search,
                        options.num_threads, make_search, &writer);
  return writer.Finish(scorer_options.frame_subsampling_factor);
}

}  // namespace cortado
}  // namespace kaldi
