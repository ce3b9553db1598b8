
#include "decoder/decode-table.h"
#include "lat/lattice-algorithms.h"
#include "recipe/corpus-aligner.h"
#include "util/kaldi-io.h"
#include "util/object-pool.h"
#include "util/ordered-tasks.h"
#include "util/parse-options.h"
#include "util/program.h"
#include "util/progress-log.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Decodes a data directory with a GMM acoustic model, on many threads. It can
adapt to each speaker first.

Usage: gmm-decode-data [options] <data-dir> <model> <fst-in> \
         <lattice-wspecifier>
 e.g.: gmm-decode-data --acoustic-scale=0.083333 --transform=final.mat \
         --first-pass-model=final.alimdl --silence-phones=1:2:3 data/test \
         final.mdl HCLG.fst ark:lat.ark
)";

class CorpusDecoder {
 public:
  CorpusDecoder(const GmmCorpus &corpus, const DecodingGraph &graph,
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

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    GmmCorpusOptions corpus_options;
    LatticeFasterDecoderConfig config;
    DecodeWriterOptions writer_options;
    FmllrOptions fmllr;
    std::string first_model_file, silence_list, transforms_out;
    float acoustic_scale = 0.1f, first_beam = 10, silence_weight = 0.01f;
    int32 first_max_active = 2000;
    ParseOptions po(kUsage);
    corpus_options.Register(&po);
    config.Register(&po);
    writer_options.Register(&po);
    fmllr.Register(&po);
    po.Register("acoustic-scale", &acoustic_scale,
                "Multiplies the log-likelihoods during the search");
    po.Register("first-pass-model", &first_model_file,
                "Decode with this first, and estimate fMLLR from its lattices");
    po.Register("first-beam", &first_beam, "The beam of the first pass");
    po.Register("first-max-active", &first_max_active,
                "Its most active states");
    po.Register("silence-phones", &silence_list,
                "Phones that get --silence-weight in fMLLR, such as 1:2:3");
    po.Register("silence-weight", &silence_weight, "Their weight");
    po.Register("write-speaker-transforms", &transforms_out,
                "Table to write the fMLLR transforms to");
    const auto [data_dir, model_file, graph_file, to] =
        po.Positional<4>(argc, argv);
    if (first_model_file.empty() && !transforms_out.empty())
      KALDI_ERR << "--write-speaker-transforms needs --first-pass-model.";

    GmmCorpus corpus(corpus_options, data_dir);
    const auto model = ReadKaldiObject<GmmModel>(model_file);
    const DecodingGraph graph(graph_file, model.transitions);
    DecodeWriter writer(writer_options, acoustic_scale, to);
    ProgressLog progress(
        static_cast<int64>(corpus.Size()) * (first_model_file.empty() ? 1 : 2),
        "decodes");
    if (!first_model_file.empty()) {
      const auto first_model = ReadKaldiObject<GmmModel>(first_model_file);
      const IntegerSet silence(silence_list, "--silence-phones");
      LatticeFasterDecoderConfig narrow = config;
      narrow.beam = first_beam;
      narrow.max_active = first_max_active;
      narrow.lattice_beam = std::min(config.lattice_beam, 4.0f);
      CorpusDecoder first_pass(corpus, graph, narrow, acoustic_scale);
      corpus.AdaptSpeakers(fmllr, model, [&](size_t u) {
        progress.Advance();
        return first_pass.Decode(
            first_model, u,
            [&](const Matrix<float> &feats, LatticeFasterDecoder *decoder) {
              const FlatLattice lattice = decoder->GetLattice();
              if (lattice.Empty() || feats.NumRows() == 0) return GaussPost();
              Posterior posterior = ComputePosteriors(lattice).transition_ids;
              WeightSilence(model.transitions, silence, silence_weight, false,
                            &posterior);
              return first_model.GaussianPosteriors(feats, posterior);
            });
      });
      corpus.WriteSpeakerTransforms(transforms_out);
    }

    CorpusDecoder last_pass(corpus, graph, config, acoustic_scale);
    OrderedTasks tasks(corpus.NumThreads());
    for (size_t u = 0; u < corpus.Size(); ++u) {
      tasks.Run([&, u] {
        progress.Advance();
        const auto prepare =
            [&](const Matrix<float> &feats,
                LatticeFasterDecoder *decoder) -> OrderedTasks::Ending {
          if (feats.NumRows() > 0)
            return writer.Prepare(corpus.Key(u), decoder);
          KALDI_WARN << "Skipping utterance " << corpus.Key(u)
                     << ", which has no frames.";
          return [] {};
        };
        return corpus.InContext(
            u, [&] { return last_pass.Decode(model, u, prepare); });
      });
    }
    tasks.Finish();
    return writer.Finish();
  });
}
