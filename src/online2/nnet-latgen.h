#pragma once

#include "util/parse-options.h"

namespace kaldi {
inline namespace cortado {

// The body of nnet3-latgen-faster. Returns the exit status.
int RunNnetLatgen(ParseOptions *po, int argc, char **argv);

}  // namespace cortado
}  // namespace kaldi
