#include <iostream>

#include "cudapipeline/online-pipeline.h"
#include "cudapipeline/recording-reader.h"
#include "cudapipeline/stream-memory.h"
#include "cudapipeline/stream-simulation.h"
#include "device/gpu-program.h"
#include "hmm/hmm-utils.h"
#include "nnet3am/chain-defaults.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Decodes recordings as live streams, many at once, and logs how long their
results took. With --write-lattice it writes lattices to a table, or CTM to a
plain file. Chain models need --acoustic-scale=1.0 and
--frame-subsampling-factor=3.

Usage: batched-wav-nnet3-cuda-online [options] <model-in> <fst-in> \
         <wav-rspecifier> <lattice-wspecifier|ctm-wxfilename>
 e.g.: batched-wav-nnet3-cuda-online --config=conf/online.conf \
         --acoustic-scale=1.0 --frame-subsampling-factor=3 --print-hypotheses \
         --word-symbol-table=words.txt final.mdl HCLG.fst scp:wav.scp ark:/dev/null
)";

struct OutputOptions : ResultWriterOptions {
  bool generate_lattice = false;

  void Register(OptionsItf *options) {
    write_lattice = false;
    RegisterFiles(options);
    options->Register(
        "write-lattice", &write_lattice,
        "Write the lattices or CTM; if false, the last argument is not opened");
    options->Register(
        "generate-lattice", &generate_lattice,
        "Make lattices even if they are not written, and time those");
  }
};

std::vector<Recording> ReadAll(RecordingReaderOptions options,
                               const std::string &rspecifier,
                               const FeatureSpec &features) {
  options.iterations = 1;
  RecordingReader reader(options, rspecifier);
  std::vector<Recording> recordings;
  while (std::optional<Recording> recording = reader.Queue()->Pop()) {
    ConformToFeatures(features, &*recording);
    recordings.push_back(std::move(*recording));
  }
  return recordings;
}

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    OnlinePipelineConfig config;
    StreamSimulationOptions simulation;
    RecordingReaderOptions input;
    OutputOptions output;
    ParseOptions po(kUsage);
    GpuProgram gpu(&po, "yes");
    config.Register(&po);
    simulation.Register(&po);
    input.Register(&po);
    output.Register(&po);
    bool report_memory = false;
    po.Register("report-memory", &report_memory,
                "Instead of decoding, print how many streams fit in "
                "--cuda-memory-limit, or on common cards; needs no GPU");
    const auto args = po.Positional<4>(argc, argv);
    if (input.iterations < 1 || simulation.num_streams < 1)
      KALDI_ERR << "--iterations and --num-parallel-streaming-channels must be "
                   "at least 1.";
    const bool has_no_limit = config.num_channels < 1;
    config.CheckAndFixConfigs();
    if (has_no_limit)
      config.num_channels =
          std::max(config.num_channels, simulation.num_streams);

    std::optional<RecognizerModels> models;
    FlatFst graph;
    std::vector<Recording> recordings;
    const auto read_models = [&] {
      models.emplace(config.feature_opts, args[0]);
      nnet3::WarnOfChainDefaults(po, models->acoustic, args[0]);
      graph = ReadGraphFor(models->transitions, args[1]);
    };
    if (report_memory) {
      read_models();
      ReportStreamMemory(*models, graph, config, DecodingPrecision(gpu),
                         std::cout);
      return 0;
    }
    const ComputeDevice device = SelectDecodingDeviceWhile(&gpu, [&] {
      read_models();
      recordings = ReadAll(input, args[2], models->features.features);
    });
    std::optional<ResultWriter> writer;
    output.determinize_lattice = config.determinize_lattice;
    output.determinize = config.det_opts;
    if (output.write_lattice || output.generate_lattice)
      writer.emplace(output, *models,
                     BatchDecoderOptions{config.compute_opts,
                                         config.decoder_opts.SearchOptions(1)},
                     output.write_lattice ? args[3] : "ark:/dev/null");
    const SymbolMap symbols(output.word_symbol_table);
    OnlinePipeline pipeline(device, *models, std::exchange(graph, {}), config);
    if (!symbols.Empty())
      pipeline.SetSpeller([&](int32 word) { return symbols.Symbol(word); });

    const std::vector<double> latencies =
        SimulateStreams(simulation, recordings, input.iterations, &pipeline,
                        writer ? &*writer : nullptr);
    if (writer) writer->Close();
    const OnlinePipelineStats stats = pipeline.Stats();
    KALDI_LOG << "Decoded " << latencies.size() << " streams, "
              << stats.failed_streams << " with errors; to keep their budgets, "
              << stats.narrowings << " narrowings of a lattice beam and "
              << stats.cut_segments << " cuts.";
    if (!latencies.empty()) LogLatencies(latencies);
    if (stats.lost_to_memory > 0)
      KALDI_ERR << stats.lost_to_memory
                << " streams were lost for lack of memory; "
                   "--report-memory says how many fit.";
    return latencies.empty() ? 1 : 0;
  });
}
