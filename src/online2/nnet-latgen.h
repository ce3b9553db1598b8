#pragma once

#include "util/parse-options.h"

namespace kaldi {
inline namespace cortado {

enum class LatgenKind {
  kPlain,
  // The graph is three arguments: HCLr.fst, Gr.fst and disambig_tid.int.
  kLookahead,
  // The network carries its state from chunk to chunk.
  kLooped,
};

// The body of nnet3-latgen-faster. Returns the exit status.
int RunNnetLatgen(ParseOptions *po, int argc, char **argv,
                  LatgenKind kind = LatgenKind::kPlain);

}  // namespace cortado
}  // namespace kaldi
