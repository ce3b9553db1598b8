#include "feat/feature-tables.h"
#include "feat/feature-transforms.h"
#include "util/parse-options.h"
#include "util/program.h"

using namespace kaldi;

namespace {

constexpr const char *kUsage = R"(
Appends the features' derivatives over time.

Usage: add-deltas [options] <feats-rspecifier> <feats-wspecifier>
 e.g.: add-deltas scp:feats.scp ark:-
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    DeltaFeaturesOptions options;
    int32 truncate = 0;
    ParseOptions po(kUsage);
    options.Register(&po);
    po.Register("truncate", &truncate,
                "If not 0, first keep only this many dimensions");
    const auto [from, to] = po.Positional<2>(argc, argv);
    options.Check();
    EditFeatures(from, to, [&](const std::string &key, Matrix<float> *feats) {
      if (feats->NumRows() == 0) {
        KALDI_WARN << "Skipping utterance " << key << ", which has no frames";
        return false;
      }
      if (truncate < 0 || truncate > feats->NumCols())
        KALDI_ERR << "--truncate=" << truncate
                  << " must be from 0 to the dimension, " << feats->NumCols()
                  << ".";
      *feats = ComputeDeltas(
          options,
          feats->View().ColRange(0, truncate ? truncate : feats->NumCols()));
      return true;
    });
    return 0;
  });
}
