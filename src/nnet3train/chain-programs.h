// The bodies of the programs that exist for both chain and chain2. With
// `by_language`, their second or first argument is a folder of graphs.

#pragma once

#include "device/gpu-program.h"
#include "util/parse-options.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

int RunChainTrain(ParseOptions *po, int argc, char **argv, bool by_language);
int RunChainCombine(ParseOptions *po, int argc, char **argv, bool by_language);

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
