#include "speaker/plda.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Copies a PLDA model, and may smooth it.

Usage: ivector-copy-plda [options] <plda-in> <plda-out>
 e.g.: ivector-copy-plda --smoothing=0.1 plda smoothed.plda
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    double smoothing = 0;
    bool binary = true;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write binary instead of text");
    po.Register(
        "smoothing", &smoothing,
        "Share of the covariance between speakers to add to that within them");
    const std::string remedy = "give it to the program that scores";
    po.RegisterUnsupported("normalize-length", true, remedy);
    po.RegisterUnsupported("simple-length-normalization", false, remedy);
    const auto [from, to] = po.Positional<2>(argc, argv);
    if (!(smoothing >= 0 && smoothing <= 1))
      KALDI_ERR << "--smoothing must be from 0 to 1.";
    auto plda = ReadKaldiObject<Plda>(from);
    plda.Smooth(smoothing);
    WriteKaldiObject(plda, to, binary);
    return 0;
  });
}
