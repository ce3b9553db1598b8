#include "recipe/corpus-decoding.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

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

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    GmmCorpusOptions corpus_options;
    CorpusDecodingOptions options;
    DecodeWriterOptions writer_options;
    ParseOptions po(kUsage);
    corpus_options.Register(&po);
    options.Register(&po);
    writer_options.Register(&po);
    const auto [data_dir, model_file, graph_file, to] =
        po.Positional<4>(argc, argv);
    options.first_pass.Check();

    GmmCorpus corpus(corpus_options, data_dir);
    const auto model = ReadKaldiObject<GmmModel>(model_file);
    const DecodingGraph graph(graph_file, model.transitions);
    DecodeWriter writer(writer_options, options.acoustic_scale, to);
    DecodeCorpus(options, model, graph, &corpus, &writer);
    return writer.Finish();
  });
}
