#pragma once

#include "util/parse-options.h"

namespace kaldi {
inline namespace cortado {

// The body of gmm-latgen-faster. Returns the exit status.
int RunGmmLatgen(ParseOptions *po, int argc, char **argv);

// That of gmm-latgen-biglm-faster.
int RunGmmBigLmLatgen(ParseOptions *po, int argc, char **argv);

}  // namespace cortado
}  // namespace kaldi
