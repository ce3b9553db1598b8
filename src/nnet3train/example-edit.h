// Changes to one example. Networks name their nodes by convention: "input" is
// the features, "ivector" has no time, and "output" is the main output.

#pragma once

#include <string>
#include <utility>

#include "nnet3train/nnet-chain-example.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

// Adds `shift` to all times but the i-vector's. Chain supervision moves by the
// nearest whole number of its own, subsampled, frames.
void ShiftTimes(int32 shift, NnetExample *example);
void ShiftTimes(int32 shift, NnetChainExample *example);

// The first and last time of "output". Throws if there is no such output.
std::pair<int32, int32> OutputTimes(const NnetExample &example);

// Keeps only frame `t` of "output". False, changing nothing, if it has none.
bool SelectOutputFrame(int32 t, NnetExample *example);

// Drops the frames of "input" that are more than `left` before the first output
// frame or `right` after the last. A negative limit is no limit.
void LimitContext(int32 left, int32 right, NnetExample *example);
void LimitContext(int32 left, int32 right, NnetChainExample *example);

// These act on "output", and throw if there is none.
void ScaleSupervision(float scale, NnetExample *example);
void ScaleSupervision(float scale, NnetChainExample *example);
void RenameOutput(const std::string &name, NnetExample *example);
void RenameOutput(const std::string &name, NnetChainExample *example);

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
