// Operations on all components of a network.

#pragma once

#include <vector>

#include "nnet3/nnet-nnet.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

// These act on parameters and statistics. Networks that meet must have the same
// components, or the error names the first that differs.
void ScaleNnet(float scale, Nnet *nnet);
void AddNnet(const Nnet &source, float alpha, Nnet *nnet);

// One value for each updatable component, in order.
std::vector<double> ComponentDotProducts(const Nnet &a, const Nnet &b);
double DotProduct(const Nnet &a, const Nnet &b);
int64 NumParameters(const Nnet &nnet);
int32 NumUpdatableComponents(const Nnet &nnet);

// Each component multiplies `learning_rate` by its own factor.
void SetLearningRate(float learning_rate, Nnet *nnet);
void SetBatchnormTestMode(bool test_mode, Nnet *nnet);
void SetDropoutTestMode(bool test_mode, Nnet *nnet);
void ZeroComponentStats(Nnet *nnet);

void RemoveOrphanNodes(bool remove_orphan_inputs, Nnet *nnet);
void RemoveOrphanComponents(Nnet *nnet);

// Puts batch normalisation and dropout in test mode. Nothing is folded here,
// because the planner does that whenever it runs a network.
void PrepareForTest(Nnet *nnet);
// So the call with which code written for Kaldi folds layers has nothing to do.
struct CollapseModelConfig {};
inline void CollapseModel(const CollapseModelConfig &, Nnet *) {}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
