#include <tuple>

#include "recipe/gmm-trainer.h"
#include "util/parse-options.h"
#include "util/program.h"
#include "util/return-memory.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Trains a GMM system, with all its iterations, on many threads. It writes tree,
final.occs and final.mdl to the folder; for lda-mllt also final.mat and
full.mat; for sat also trans.1 and final.alimdl. With --num-iters=1 it only
builds the tree. With --pass-command, other processes read the data in shards.

Usage: gmm-train [options] <data-dir> <lang-dir> <transcripts-rspecifier> \
         <model-dir>
 e.g.: gmm-train --kind=deltas --max-leaves=2000 --total-gaussians=10000 \
         --old-model=mono/final.mdl --alignments=ark:ali.ark data/train \
         data/lang ark:text.int exp/tri1
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    KeepFreedMemoryUpTo();
    GmmTrainerOptions options;
    ParseOptions po(kUsage);
    options.Register(&po);
    std::tie(options.data_dir, options.lang_dir, options.transcripts,
             options.model_dir) = std::tuple_cat(po.Positional<4>(argc, argv));
    options.Check();
    if (options.pass != 0)
      GmmShard(options).RunFromFiles();
    else
      GmmTrainer(options).Train();
    return 0;
  });
}
