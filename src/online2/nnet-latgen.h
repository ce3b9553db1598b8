#pragma once

#include "util/parse-options.h"

namespace kaldi {
inline namespace cortado {

// The graph is one argument, or three: HCLr.fst, Gr.fst and disambig_tid.int.
enum class GraphKind { kStatic, kLookahead };

// The body of nnet3-latgen-faster. Returns the exit status.
int RunNnetLatgen(ParseOptions *po, int argc, char **argv,
                  GraphKind kind = GraphKind::kStatic);

}  // namespace cortado
}  // namespace kaldi
