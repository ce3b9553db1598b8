#pragma once

#include <string>

#include "recipe/corpus-aligner.h"
#include "tree/build-tree.h"

namespace kaldi {
inline namespace cortado {

struct GmmTrainerOptions {
  std::string data_dir, lang_dir, transcripts, model_dir;  // not flags

  GmmCorpusOptions corpus;
  CorpusAlignerOptions aligner;
  std::string kind = "mono";
  std::string old_model, alignments_in, transforms_in, alignments_out;
  int32 subsampling = 1;
  int32 num_iters = 35;
  int32 max_iter_inc = 25;
  int32 total_gaussians = 1000;
  float power = 0.25f;
  float initial_beam = 6;
  std::string realign_iters = "10 20 30";
  std::string transform_iters = "2 4 6 12";
  int32 lda_dim = 40;
  float rand_prune = 4;
  BuildTreeOptions tree;
  int32 seed = 0;

  int32 num_shards = 1, shard = 1, pass = 0;
  std::string pass_command;

  void Register(OptionsItf *options);
  // Throws, naming the flags, if they do not go together.
  void Check() const;
  // Where the trainer (0) or a shard leaves something in a pass.
  std::string PassFile(const char *name, int32 number, int32 writer = 0) const;
};

}  // namespace cortado
}  // namespace kaldi
