// The bodies of the programs that exist for several kinds of example. With
// `by_language`, as in chain2, a folder of graphs stands for the denominator.

#pragma once

#include "device/gpu-program.h"
#include "nnet3train/minibatch-loader.h"
#include "util/parse-options.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

int RunChainTrain(ParseOptions *po, int argc, char **argv, bool by_language);
int RunCombine(ParseOptions *po, int argc, char **argv, ExampleKind kind,
               bool by_language = false);

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
