
#include "base/timer.h"
#include "cudapipeline/recording-reader.h"
#include "cudapipeline/result-writer.h"
#include "device/gpu-program.h"

#include "hmm/hmm-utils.h"
#include "nnet3am/chain-defaults.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Decodes many recordings at once, with the features, the network and the search
on the GPU. Writes lattices to a table, or CTM to a plain file. Lattices keep
the acoustic scale. Chain models need --acoustic-scale=1.0 and
--frame-subsampling-factor=3.

Usage: batched-wav-nnet3-cuda2 [options] <model-in> <fst-in> \
         <wav-rspecifier> <lattice-wspecifier|ctm-wxfilename>
 e.g.: batched-wav-nnet3-cuda2 --config=conf/online.conf \
         --acoustic-scale=1.0 --frame-subsampling-factor=3 final.mdl \
         HCLG.fst scp:wav.scp ark:lat.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    OnlineNnet2FeaturePipelineConfig feature_config;
    OfflinePipelineOptions options;
    RecordingReaderOptions reader_options;
    ResultWriterOptions writer_options;
    ParseOptions po(kUsage);
    GpuProgram gpu(&po, "yes");
    feature_config.Register(&po);
    options.Register(&po);
    reader_options.Register(&po);
    writer_options.Register(&po);
    options.RegisterStreaming(&po);
    reader_options.segmentation.Register(&po);
    const auto args = po.Positional<4>(argc, argv);
    options.decoder.search.Check();

    RecordingReader reader(reader_options, args[2]);
    std::optional<RecognizerModels> models;
    FlatFst fst;
    const ComputeDevice device = SelectDeviceWhile(&gpu, [&] {
      models.emplace(feature_config, args[0]);
      nnet3::WarnOfChainDefaults(po, models->acoustic, args[0]);
      fst = ReadGraphFor(models->transitions, args[1]);
    });
    const Stream stream(device.kind);
    const SearchGraph graph(stream, std::exchange(fst, {}),
                            models->transitions.TransitionIdToPdfArray());
    ResultWriter writer(writer_options, *models, options.decoder, args[3]);

    const Timer timer;
    int64 position = 0;
    const auto finish = [&](const std::string &key,
                            const SearchResult &result) -> InOrderStep {
      return [&, key, ends_input = result.ends_input,
              finished = writer.Finish(key, result)] {
        if (!reader.IsRepeat(position)) writer.Write(key, finished);
        position += ends_input ? 1 : 0;
      };
    };
    RunOfflinePipeline(device, *models, graph, options, reader.Queue(), finish);
    const int status = writer.Close();
    const double seconds = timer.Elapsed();
    KALDI_LOG << "Overall:  Aggregate Total Time: " << seconds
              << " Total Audio: " << reader.TotalSeconds()
              << " RealTimeX: " << reader.TotalSeconds() / seconds;
    return status;
  });
}
