#include "feat/feature-tables.h"
#include "feat/feature-transforms.h"
#include "util/parse-options.h"
#include "util/program.h"

using namespace kaldi;

namespace {

constexpr const char *kUsage = R"(
Joins each frame to its neighbours. The first and last frames are repeated.

Usage: splice-feats [options] <feats-rspecifier> <feats-wspecifier>
 e.g.: splice-feats --left-context=3 --right-context=3 scp:feats.scp ark:-
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    SpliceOptions options;
    ParseOptions po(kUsage);
    options.Register(&po);
    const auto [from, to] = po.Positional<2>(argc, argv);
    options.Check();
    EditFeatures(from, to,
                 [&](const std::string & /*key*/, Matrix<float> *feats) {
                   *feats = SpliceFrames(options, *feats, 0, feats->NumRows());
                   return true;
                 });
    return 0;
  });
}
