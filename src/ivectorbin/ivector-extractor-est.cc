
#include "ivector/extractor-training.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Updates an i-vector extractor.

Usage: ivector-extractor-est [options] <extractor-in> <stats> \
         <extractor-out>
 e.g.: ivector-extractor-est 0.ie 0.acc 1.ie
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ExtractorUpdateOptions options;
    bool binary = true;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write binary instead of text");
    options.Register(&po);
    const auto [from, stats_file, to] = po.Positional<3>(argc, argv);
    const auto extractor = ReadKaldiObject<IvectorExtractor>(from);
    WriteKaldiObject(
        ReadKaldiObject<ExtractorStats>(stats_file).Update(options, extractor),
        to, binary);
    return 0;
  });
}
