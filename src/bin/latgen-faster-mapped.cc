
#include "decoder/decode-table.h"
#include "nnet3am/chain-defaults.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Decodes matrices of log-likelihoods, with a column for each pdf, into lattices.

Usage: latgen-faster-mapped [options] <transition-model-in> \
         <fst-in|fsts-rspecifier> <log-likelihoods-rspecifier> \
         <lattice-wspecifier> [<words-wspecifier> [<alignments-wspecifier>]]
 e.g.: latgen-faster-mapped --acoustic-scale=1.0 final.mdl HCLG.fst \
         ark:scores.ark ark:lat.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    LatticeFasterDecoderConfig config;
    DecodeWriterOptions options;
    float acoustic_scale = 0.1f;
    ParseOptions po(kUsage);
    config.Register(&po);
    options.Register(&po);
    po.Register("acoustic-scale", &acoustic_scale,
                "Multiplies the log-likelihoods during the search");
    const auto [model_file, graphs, scores, lattices, words, alignments] =
        po.Positional<4, 2>(argc, argv);
    const auto model = ReadKaldiObject<TransitionModel>(model_file);
    nnet3::WarnOfChainDefaults(po, model, model_file);
    DecodeWriter writer(options, acoustic_scale, lattices, words, alignments);
    const auto as_given = [](const std::string & /*key*/,
                             Matrix<float> * /*scores*/) { return true; };
    DecodeTable(model, graphs, scores, config, as_given, &writer);
    return writer.Finish();
  });
}
