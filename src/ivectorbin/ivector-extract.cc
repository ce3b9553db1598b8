#include "ivector/offline-ivectors.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Writes an i-vector for each utterance or speaker, from the posteriors of
fgmm-global-gselect-to-post or gmm-global-get-post.

Usage: ivector-extract [options] <extractor> <feats-rspecifier> \
         <posteriors-rspecifier> <vectors-wspecifier>
 e.g.: ivector-extract final.ie ark:feats.ark ark:post.ark ark:ivectors.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    OfflineIvectorOptions options;
    ParseOptions po(kUsage);
    options.Register(&po);
    const auto [from, feats, posteriors, to] = po.Positional<4>(argc, argv);
    const auto extractor = ReadKaldiObject<IvectorExtractor>(from);
    return ExtractIvectors(options, extractor, feats, posteriors, to) > 0 ? 0
                                                                          : 1;
  });
}
