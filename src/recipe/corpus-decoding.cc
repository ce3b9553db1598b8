#include "recipe/corpus-decoding.h"

#include <algorithm>

#include "decoder/decode-table.h"
#include "lat/lattice-algorithms.h"
#include "util/kaldi-io.h"
#include "util/object-pool.h"
#include "util/ordered-tasks.h"
#include "util/progress-log.h"

namespace kaldi {
inline namespace cortado {

namespace {

class Pass {
 public:
  Pass(const GmmCorpus &corpus, const DecodingGraph &graph,
       const LatticeFasterDecoderConfig &config, float acoustic_scale)
      : corpus_(corpus),
        acoustic_scale_(acoustic_scale),
        decoders_([&graph, config] {
          return std::make_unique<LatticeFasterDecoder>(graph, config);
        }) {}

  // Returns use(features, finalized decoder).
  template <typename Use>
  auto Decode(const GmmModel &model, size_t u, Use use) {
    const Matrix<float> feats = corpus_.Features(u);
    return decoders_.With([&](LatticeFasterDecoder *decoder) {
      decoder->InitDecoding();
      SearchWithGmms(model, feats, acoustic_scale_, decoder);
      decoder->FinalizeDecoding();
      return use(feats, decoder);
    });
  }

 private:
  const GmmCorpus &corpus_;
  const float acoustic_scale_;
  ObjectPool<LatticeFasterDecoder> decoders_;
};

void AdaptSpeakers(const CorpusDecodingOptions &options, const GmmModel &model,
                   const DecodingGraph &graph, GmmCorpus *corpus,
                   ProgressLog *progress) {
  const FirstPassOptions &first = options.first_pass;
  const auto first_model = ReadKaldiObject<GmmModel>(first.model_file);
  const IntegerSet silence(first.silence_phones, "--silence-phones");
  LatticeFasterDecoderConfig narrow = options.search;
  narrow.beam = first.beam;
  narrow.max_active = first.max_active;
  narrow.lattice_beam = std::min(narrow.lattice_beam, 4.0f);
  Pass pass(*corpus, graph, narrow, options.acoustic_scale);
  const auto posteriors = [&](const Matrix<float> &feats,
                              LatticeFasterDecoder *decoder) {
    const FlatLattice lattice = decoder->GetLattice();
    if (lattice.Empty() || feats.NumRows() == 0) return GaussPost();
    Posterior posterior = ComputePosteriors(lattice).transition_ids;
    WeightSilence(model.transitions, silence, first.silence_weight,
                  /*whole_frames=*/false, &posterior);
    return first_model.GaussianPosteriors(feats, posterior);
  };
  corpus->AdaptSpeakers(first.fmllr, model, [&](size_t u) {
    progress->Advance();
    return pass.Decode(first_model, u, posteriors);
  });
  corpus->WriteSpeakerTransforms(first.transforms_wspecifier);
}

}  // namespace

void FirstPassOptions::Register(OptionsItf *options) {
  fmllr.Register(options);
  options->Register(
      "first-pass-model", &model_file,
      "Decode with this first, and estimate fMLLR from its lattices");
  options->Register("first-beam", &beam, "The beam of the first pass");
  options->Register("first-max-active", &max_active, "Its most active states");
  options->Register("silence-phones", &silence_phones,
                    "Phones that get --silence-weight in fMLLR, such as 1:2:3");
  options->Register("silence-weight", &silence_weight, "Their weight");
  options->Register("write-speaker-transforms", &transforms_wspecifier,
                    "Table to write the fMLLR transforms to");
}

void FirstPassOptions::Check() const {
  if (model_file.empty() && !transforms_wspecifier.empty())
    KALDI_ERR << "--write-speaker-transforms needs --first-pass-model.";
}

void CorpusDecodingOptions::Register(OptionsItf *options) {
  search.Register(options);
  options->Register("acoustic-scale", &acoustic_scale,
                    "Multiplies the log-likelihoods during the search");
  first_pass.Register(options);
}

void DecodeCorpus(const CorpusDecodingOptions &options, const GmmModel &model,
                  const DecodingGraph &graph, GmmCorpus *corpus,
                  DecodeWriter *writer) {
  const bool adapts = !options.first_pass.model_file.empty();
  ProgressLog progress(static_cast<int64>(corpus->Size()) * (adapts ? 2 : 1),
                       "decodes");
  if (adapts) AdaptSpeakers(options, model, graph, corpus, &progress);

  Pass pass(*corpus, graph, options.search, options.acoustic_scale);
  OrderedTasks tasks(corpus->NumThreads());
  for (size_t u = 0; u < corpus->Size(); ++u) {
    tasks.Run([&, u] {
      progress.Advance();
      const auto prepare =
          [&](const Matrix<float> &feats,
              LatticeFasterDecoder *decoder) -> OrderedTasks::Ending {
        if (feats.NumRows() > 0)
          return writer->Prepare(corpus->Key(u), decoder);
        KALDI_WARN << "Skipping utterance " << corpus->Key(u)
                   << ", which has no frames.";
        return [] {};
      };
      return corpus->InContext(u,
                               [&] { return pass.Decode(model, u, prepare); });
    });
  }
  tasks.Finish();
}

void WriteAlignmentLattices(const GmmCorpus &corpus,
                            const CorpusAligner &aligner, const GmmModel &model,
                            const AlignOptions &options, float beam,
                            int32 min_active, DecodeWriter *writer) {
  LatticeFasterDecoderConfig config;
  config.beam = config.lattice_beam = beam;
  config.min_active = min_active;
  config.max_active = 7000;
  config.word_determinize = false;
  // Tokens are few, so pruning them would cost more than it saves.
  config.prune_interval = 1000;
  ProgressLog progress(static_cast<int64>(corpus.Size()), "utterances");
  OrderedTasks tasks(corpus.NumThreads());
  for (size_t u = 0; u < corpus.Size(); ++u) {
    tasks.Run([&, u]() -> OrderedTasks::Ending {
      progress.Advance();
      FlatFst fst = aligner.Graph(u);
      return corpus.InContext(u, [&]() -> OrderedTasks::Ending {
        const Matrix<float> feats = corpus.Features(u);
        if (fst.start == kNoState || feats.NumRows() == 0)
          return [writer] { writer->CountFailure(); };
        AddTransitionCosts(model.transitions, options.scales, &fst);
        const DecodingGraph graph(fst, model.transitions);
        LatticeFasterDecoder decoder(graph, config);
        SearchWithGmms(model, feats, options.acoustic_scale, &decoder);
        decoder.FinalizeDecoding();
        return writer->Prepare(corpus.Key(u), &decoder);
      });
    });
  }
  tasks.Finish();
}

}  // namespace cortado
}  // namespace kaldi
