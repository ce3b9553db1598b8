#pragma once

#include "feat/pitch-options.h"
#include "util/parse-options.h"

namespace kaldi {
inline namespace cortado {

// The body of the programs that make pitch features from audio. `config` has
// their defaults. Returns the exit status.
int RunComputePitch(ParseOptions *po, int argc, char **argv,
                    PitchConfig config);

}  // namespace cortado
}  // namespace kaldi
