#include "ivector/ivector-extractor.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Copies an i-vector extractor, to change between binary and text.

Usage: ivector-extractor-copy [options] <extractor-in> <extractor-out>
 e.g.: ivector-extractor-copy --binary=false final.ie final.txt
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    bool binary = true;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write binary instead of text");
    const std::string remedy = "give it to ivector-extractor-init";
    po.RegisterUnsupported("ivector-dim", 400, remedy);
    po.RegisterUnsupported("num-iters", 2, remedy);
    po.RegisterUnsupported("use-weights", true, remedy);
    const auto [from, to] = po.Positional<2>(argc, argv);
    WriteKaldiObject(ReadKaldiObject<IvectorExtractor>(from), to, binary);
    return 0;
  });
}
