#include "base/timer.h"
#include "cudapipeline/graph-loader.h"
#include "cudapipeline/recording-reader.h"
#include "cudapipeline/result-writer.h"
#include "device/gpu-program.h"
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
    reader_options.pieces.length = 30;
    ResultWriterOptions writer_options;
    ParseOptions po(kUsage);
    GpuProgram gpu(&po, "yes");
    feature_config.Register(&po);
    options.Register(&po);
    reader_options.Register(&po);
    writer_options.Register(&po);
    options.RegisterStreaming(&po);
    reader_options.segmentation.Register(&po);
    reader_options.pieces.Register(&po);
    const auto args = po.Positional<4>(argc, argv);
    options.decoder.search.Check();

    RecordingReader reader(reader_options, args[2]);
    std::optional<RecognizerModels> models;
    GraphLoader graph(args[1]);
    const ComputeDevice device = SelectDecodingDeviceWhile(&gpu, [&] {
      models.emplace(feature_config, args[0]);
      nnet3::WarnOfChainDefaults(po, models->acoustic, args[0]);
      graph.LayOutFor(models->transitions, [&](const FlatFst &fst) {
        const bool takes_pieces = !reader_options.segmentation.enabled &&
                                  !options.DecodesAsStreams(*models) &&
                                  TakesWordsInAnyOrder(fst);
        reader.SetFrameSeconds(
            takes_pieces ? models->FrameSeconds(
                               options.decoder.chunks.frame_subsampling_factor)
                         : 0);
        if (!takes_pieces && po.WasGiven("piece-length") &&
            reader_options.pieces.length > 0)
          KALDI_ERR << "--piece-length needs a graph that takes words in any "
                       "order, and no --segmentation, --reset-on-endpoint or "
                       "silence weighting; leave it out.";
      });
    });
    graph.UploadTo(device.kind);
    ResultWriter writer(writer_options, *models, options.decoder, args[3]);

    const Timer timer;
    const auto finish = [&](const std::string &key,
                            SearchResult result) -> InOrderStep {
      const bool is_repeat = result.is_repeat;
      return [&, key, is_repeat,
              finished = writer.Finish(key, std::move(result))]() mutable {
        if (!is_repeat) writer.Write(key, std::move(finished));
      };
    };
    RunOfflinePipeline(
        device, *models, [&]() -> const SearchGraph & { return graph.Get(); },
        options, reader.Queue(), finish);
    const int status = writer.Close();
    const double seconds = timer.Elapsed();
    KALDI_LOG << "Overall:  Aggregate Total Time: " << seconds
              << " Total Audio: " << reader.TotalSeconds()
              << " RealTimeX: " << reader.TotalSeconds() / seconds;
    return status;
  });
}
