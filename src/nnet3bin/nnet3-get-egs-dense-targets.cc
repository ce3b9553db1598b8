#include "nnet3train/frame-chunks.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;
using namespace kaldi::nnet3;

constexpr const char *kUsage = R"(
Cuts utterances into frame-level examples whose targets are rows of matrices,
such as soft labels, or values for a quadratic objective.

Usage: nnet3-get-egs-dense-targets [options] <feats-rspecifier> \
         <targets-rspecifier> <egs-wspecifier>
 e.g.: nnet3-get-egs-dense-targets --left-context=12 --right-context=9 \
         --num-frames=8 scp:noisy.scp scp:clean.scp ark:egs.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    FrameChunkOptions options;
    int32 num_targets = -1;
    ParseOptions po(kUsage);
    options.Register(&po);
    po.Register("num-targets", &num_targets,
                "If not negative, the dimension that the targets must have");
    const auto [feats_table, targets_table, to] = po.Positional<3>(argc, argv);
    RandomAccessTableReader<GeneralMatrix> targets(targets_table);
    const auto length = [&](const std::string &key) {
      return targets.HasKey(key) ? targets.Value(key).NumRows() : 0;
    };
    // Overlapping chunks get no weights, which would change such values.
    const auto rows = [&](const std::string &key, int32 first,
                          const std::vector<float> &weights) {
      GeneralMatrix matrix = targets.Value(key).RowRange(
          first, static_cast<int32>(weights.size()));
      if (num_targets >= 0 && matrix.NumCols() != num_targets)
        KALDI_ERR << "Its targets have dimension " << matrix.NumCols()
                  << ", but --num-targets is " << num_targets << '.';
      if (options.inputs.compress) matrix.Compress();
      return matrix;
    };
    return WriteFrameExamples(options, feats_table, {length, rows}, to);
  });
}
