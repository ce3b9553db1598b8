#include "recipe/gmm-trainer-options.h"

namespace kaldi {
inline namespace cortado {

void GmmTrainerOptions::Register(OptionsItf *options) {
  corpus.Register(options);
  aligner.Register(options);
  options->Register("kind", &kind, "mono, deltas, lda-mllt or sat");
  options->Register("old-model", &old_model, "The model of --alignments");
  options->Register(
      "alignments", &alignments_in,
      "Table of alignments to start from; all kinds but mono need it");
  options->Register("speaker-transforms", &transforms_in,
                    "Table of the fMLLR transforms that go with them");
  options->Register("write-alignments", &alignments_out,
                    "Table to write the last alignments to");
  options->Register(
      "frame-subsampling-factor", &subsampling,
      "Build the tree for a model that sees one frame in so many; "
      "needs --num-iters=1");
  options->Register("num-iters", &num_iters,
                    "Iterations, counting the model that they start from");
  options->Register("max-iter-inc", &max_iter_inc,
                    "The last iteration that adds Gaussians");
  options->Register("total-gaussians", &total_gaussians,
                    "Gaussians to aim for");
  options->Register("power", &power,
                    "A pdf's share of them is its frames to this power");
  options->Register("initial-beam", &initial_beam,
                    "The beam of the first alignment after a flat start");
  options->Register("realign-iters", &realign_iters,
                    "The iterations that align again");
  options->Register("transform-iters", &transform_iters,
                    "The iterations that estimate MLLT or fMLLR");
  options->Register("dim", &lda_dim, "Dimensions that LDA keeps");
  options->Register("rand-prune", &rand_prune,
                    "LDA and MLLT sample the weights below this");
  tree.Register(options);
  options->Register("srand", &seed, "Seed for the random choices");
  options->Register("num-shards", &num_shards,
                    "Parts of the data that --pass-command covers");
  options->Register("pass-command", &pass_command,
                    "Given a pass's number, runs this program with --pass for "
                    "each --shard; all share one --scratch-dir");
  options->Register("pass", &pass,
                    "Only make this pass, over the data of one shard");
  options->Register("shard", &shard, "The number of that shard, from 1");
}

void GmmTrainerOptions::Check() const {
  if (kind != "mono" && kind != "deltas" && kind != "lda-mllt" && kind != "sat")
    KALDI_ERR << "--kind must be mono, deltas, lda-mllt or sat, not " << kind
              << '.';
  if ((kind == "mono") != old_model.empty() ||
      (kind == "mono") != alignments_in.empty())
    KALDI_ERR << "Give --old-model and --alignments for all kinds but mono.";
  if (subsampling != 1 && (num_iters != 1 || kind != "deltas"))
    KALDI_ERR << "--frame-subsampling-factor needs --kind=deltas and "
                 "--num-iters=1.";
  if (std::min({num_iters, max_iter_inc, num_shards, shard}) < 1)
    KALDI_ERR << "--num-iters, --max-iter-inc, --num-shards and --shard must "
                 "be positive.";
  if ((num_shards > 1 && pass_command.empty()) || (shard > 1 && pass == 0))
    KALDI_ERR << "--num-shards needs --pass-command, and --shard needs --pass.";
  if ((pass != 0 || !pass_command.empty()) && corpus.scratch_dir.empty())
    KALDI_ERR << "--pass and --pass-command need --scratch-dir.";
  if (kind != "mono") tree.context.Check();
}

std::string GmmTrainerOptions::PassFile(const char *name, int32 number,
                                        int32 writer) const {
  return corpus.scratch_dir + '/' + name + '.' + std::to_string(number) + '.' +
         std::to_string(writer);
}

}  // namespace cortado
}  // namespace kaldi
