#include "cudapipeline/feature-reader.h"
#include "cudapipeline/graph-loader.h"
#include "cudapipeline/lattice-finisher.h"
#include "cudapipeline/offline-pipeline.h"
#include "decoder/decode-writer.h"
#include "device/gpu-program.h"
#include "lat/lattice-algorithms.h"
#include "lat/lattice-paths.h"
#include "nnet3am/chain-defaults.h"
#include "util/ordered-tasks.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Decodes features into lattices, many utterances at once, with the network and
the search on the GPU. Chain models need --acoustic-scale=1.0 and
--frame-subsampling-factor=3.

Usage: nnet3-latgen-faster-batch [options] <model-in> <fst-in> \
         <feats-rspecifier> <lattice-wspecifier>
 e.g.: nnet3-latgen-faster-batch --num-threads=8 --acoustic-scale=1.0 \
         --frame-subsampling-factor=3 final.mdl HCLG.fst scp:feats.scp \
         ark:lat.ark
)";

struct Options {
  OfflinePipelineOptions pipeline;
  nnet3::IvectorTableOptions ivectors;
  DecodeWriterOptions writer;
  DeterminizeLatticeOptions determinize;
  bool determinize_lattice = true;

  // With the defaults of Kaldi's search on the CPU.
  void Register(OptionsItf *options) {
    const LatticeFasterDecoderConfig defaults;
    BatchedSearchOptions &search = pipeline.decoder.search;
    search.beam = defaults.beam;
    search.max_active = defaults.max_active;
    search.widen_beam_below = defaults.min_active;
    search.RegisterLimits(options, &search.beam);
    options->Register("min-active", &search.widen_beam_below,
                      "The same as --widen-beam-below");
    options->Register("acoustic-scale", &search.acoustic_scale,
                      "Multiplies the log-likelihoods during the search");
    pipeline.num_worker_threads = 1;
    options->Register(
        "num-threads", &pipeline.num_worker_threads,
        "Threads that finish lattices; without a GPU, also those that decode");
    pipeline.decoder.chunks.Register(options);
    ivectors.Register(options);
    writer.Register(options);
    determinize.RegisterForDecoder(options);
    options->Register("determinize-lattice", &determinize_lattice,
                      "Keep only the best path of each word sequence");
    options->RegisterUnsupported(
        "beam-delta", 0.5,
        "this search applies --max-active exactly; leave it out");
    options->RegisterUnsupported(
        "ensure-exact-final-context", false,
        "use nnet3-latgen-faster, whose last chunk is not padded");
    options->RegisterIgnored("minibatch-size", 128);
    options->RegisterIgnored("edge-minibatch-size", 32);
    options->RegisterIgnored("partial-minibatch-factor", 0.5);
    options->RegisterIgnored("prune-interval", defaults.prune_interval);
    options->RegisterIgnored("hash-ratio", 2.0);
    for (const char *name :
         {"memory-pool-tokens-block-size", "memory-pool-links-block-size"})
      options->RegisterIgnored(name, 256);
  }
};

DecodedUtterance Finish(const std::string &key, SearchResult result,
                        bool determinizes, LatticeFinisher *finisher) {
  DecodedUtterance decoded;
  decoded.problem = ProblemOf(result.status);
  if (decoded.problem != nullptr) return decoded;
  decoded.reached_final = result.reached_final;
  FlatLattice lattice = finisher->Finish(key, result.lattice);
  if (!determinizes) TopSortAndTrim(&lattice);
  decoded.best_path = BestPath(lattice);
  if (determinizes)
    decoded.lattice = std::move(lattice);
  else
    decoded.lattice = std::move(result.lattice);
  return decoded;
}

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    Options options;
    ParseOptions po(kUsage);
    GpuProgram gpu(&po, "yes");
    options.Register(&po);
    const auto args = po.Positional<4>(argc, argv);
    BatchDecoderOptions &decoder = options.pipeline.decoder;
    decoder.search.Check();
    CheckNumThreads(options.pipeline.num_worker_threads);
    decoder.use_online_features = options.ivectors.IsOnline();

    DecodeWriter writer(options.writer, decoder.search.acoustic_scale, args[3]);
    std::optional<RecognizerModels> models;
    std::optional<FeatureReader> reader;
    GraphLoader graph(args[1]);
    const ComputeDevice device = SelectDecodingDeviceWhile(&gpu, [&] {
      models.emplace(args[0]);
      nnet3::WarnOfChainDefaults(po, models->acoustic, args[0]);
      graph.LayOutFor(models->transitions, [](const FlatFst &) {});
      reader.emplace(args[2], options.ivectors, models->acoustic.GetNnet(),
                     [&] { writer.CountFailure(); });
    });
    graph.UploadTo(device.kind);
    LatticeFinisher finisher(options.determinize_lattice, options.determinize,
                             decoder.search.lattice_beam);
    RunOfflinePipeline(
        device, *models, [&]() -> const SearchGraph & { return graph.Get(); },
        options.pipeline, reader->Queue(),
        [&](const std::string &key, SearchResult result) -> InOrderStep {
          return writer.Prepare(
              key, Finish(key, std::move(result), options.determinize_lattice,
                          &finisher));
        });
    return writer.FinishBatched(decoder.chunks.frame_subsampling_factor);
  });
}
