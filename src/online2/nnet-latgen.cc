#include "online2/nnet-latgen.h"

#include <optional>
#include <tuple>

#include "decoder/decode-table.h"
#include "decoder/lazy-graph.h"
#include "feat/frame-queue.h"
#include "nnet3am/chain-defaults.h"
#include "nnet3plan/nnet-stream.h"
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

// A chunk has the i-vector of the frame at which its input ends.
class LoopedScorer {
 public:
  LoopedScorer(const nnet3::AmNnetSimple &model,
               const nnet3::NnetStreamOptions &options,
               const nnet3::IvectorTables &tables)
      : subsampling_(options.frame_subsampling_factor),
        tables_(tables),
        network_(cpu_, model.GetNnet(),
                 {"output",
                  subsampling_,
                  MatmulPrecision::kFloat32,
                  {model.Priors().Data(),
                   model.Priors().Data() + model.Priors().Dim()}},
                 options.frames_per_chunk, options.extra_left_context_initial) {
  }

  Matrix<float> Outputs(const std::string &key, const Matrix<float> &features,
                        const Matrix<float> &ivectors) {
    tables_.CheckInputs(key, features, ivectors);
    FrameQueue frames(features.NumCols());
    frames.Append(features);
    Matrix<float> outputs(DivideRoundingUp(features.NumRows(), subsampling_),
                          network_.OutputDim());
    nnet3::NnetStreamState state;
    for (int32 done = 0; done < outputs.NumRows();) {
      const auto [begin, end] = network_.NextInputFrames(state);
      Matrix<float> input(end - begin, features.NumCols());
      frames.TakeChunk(begin, input);
      Span<const float> ivector;
      if (ivectors.NumRows() > 0)
        ivector = ivectors.Row(
            tables_.RowAt(key, ivectors, std::min(end, features.NumRows())));
      const Matrix<float> chunk =
          network_.NextChunkToHost(input, ivector, &state);
      const int32 count = std::min(chunk.NumRows(), outputs.NumRows() - done);
      std::copy_n(chunk.Data(), count * chunk.NumCols(), outputs.RowData(done));
      done += count;
    }
    return outputs;
  }

 private:
  const int32 subsampling_;
  const nnet3::IvectorTables &tables_;
  const Stream cpu_;
  nnet3::NnetStream network_;
};

}  // namespace

int RunNnetLatgen(ParseOptions *po, int argc, char **argv, LatgenKind kind) {
  LatgenOptions options;
  nnet3::UtteranceScorerOptions scorer_options;
  nnet3::NnetStreamOptions looped_options;
  const bool is_looped = kind == LatgenKind::kLooped;
  options.Register(po);
  if (is_looped) {
    looped_options.Register(po);
    scorer_options.IvectorTableOptions::Register(po);
  } else {
    scorer_options.Register(po);
  }
  std::string model_file, graph, grammar, disambig, feats_table, lattices,
      words, alignments;
  if (kind == LatgenKind::kLookahead)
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

  nnet3::IvectorTables tables(scorer_options, model.GetNnet());
  ObjectPool<LoopedScorer> looped_scorers([&] {
    return std::make_unique<LoopedScorer>(model, looped_options, tables);
  });
  ObjectPool<nnet3::ScorerWithStream> scorers([&] {
    return std::make_unique<nnet3::ScorerWithStream>(
        DeviceKind::kCpu, MatmulPrecision::kFloat32, model.GetNnet(),
        model.Priors(), scorer_options);
  });
  const auto with_scorer = [&](const auto &use) {
    return is_looped
               ? looped_scorers.With(use)
               : scorers.With([&](auto *lent) { return use(&lent->scorer); });
  };
  with_scorer([](auto *) { return true; });  // refuses a faulty network now
  DecodeWriter writer(options.writer, options.acoustic_scale, lattices, words,
                      alignments);
  const auto make_search = [&](const std::string &key,
                               Matrix<float> feats) -> UtteranceSearch {
    const Matrix<float> *found = tables.Find(key, feats.NumRows());
    if (found == nullptr) return nullptr;
    return [&, key, feats = std::move(feats),
            ivectors = *found](LatticeFasterDecoder *decoder) {
      const Matrix<float> scores = with_scorer(
          [&](auto *scorer) { return scorer->Outputs(key, feats, ivectors); });
      decoder->AdvanceDecoding(scores, options.acoustic_scale);
    };
  };
  if (kind == LatgenKind::kLookahead)
    DecodeTableLazily(transitions,
                      ReadLookaheadFor(transitions, graph, grammar, disambig),
                      feats_table, options, make_search, &writer);
  else
    DecodeTableInParallel(transitions, graph, feats_table, options.search,
                          options.num_threads, make_search, &writer);
  return writer.Finish(is_looped ? looped_options.frame_subsampling_factor
                                 : scorer_options.frame_subsampling_factor);
}

}  // namespace cortado
}  // namespace kaldi
