#include "nnet3/nnet-utils.h"

#include <algorithm>
#include <numeric>

#include "base/kaldi-error.h"
#include "nnet3/nnet-dropout-component.h"
#include "nnet3/nnet-graph.h"
#include "nnet3/nnet-normalize-component.h"
#include "nnet3/nnet-recurrent-component.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

// Calls `action` on each component that is a T. `Network` may be const.
template <typename T, typename Network, typename Action>
void ForEach(Network &nnet, Action action) {
  for (int32 c = 0; c < nnet.NumComponents(); ++c)
    if (auto *component = nnet.GetComponent(c)->template As<T>())
      action(*component);
}

std::string Outline(const Nnet &nnet, int32 c) {
  const Component &component = *nnet.GetComponent(c);
  std::string text = component.Type() + " from " +
                     std::to_string(component.InputDim()) + " to " +
                     std::to_string(component.OutputDim());
  if (const auto *updatable = component.As<UpdatableComponent>())
    text +=
        " with " + std::to_string(updatable->NumParameters()) + " parameters";
  if (const auto *batchnorm = component.As<BatchNormComponent>())
    text += " in blocks of " + std::to_string(batchnorm->block_dim);
  return text;
}

void CheckSameComponents(const Nnet &a, const Nnet &b) {
  if (a.NumComponents() != b.NumComponents())
    KALDI_ERR << "The networks differ: one has " << a.NumComponents()
              << " components, the other " << b.NumComponents() << ".";
  for (int32 c = 0; c < a.NumComponents(); ++c) {
    if (Outline(a, c) != Outline(b, c))
      KALDI_ERR << "The networks differ: '" << a.GetComponentName(c)
                << "' is a " << Outline(a, c) << " where '"
                << b.GetComponentName(c) << "' is a " << Outline(b, c) << ".";
  }
}

}  // namespace

void ScaleNnet(float scale, Nnet *nnet) {
  if (scale != 1.0f)
    ForEach<Component>(*nnet, [&](Component &c) { c.Scale(scale); });
}

void AddNnet(const Nnet &source, float alpha, Nnet *nnet) {
  CheckSameComponents(source, *nnet);
  for (int32 c = 0; c < nnet->NumComponents(); ++c)
    nnet->GetComponent(c)->Add(alpha, *source.GetComponent(c));
}

std::vector<double> ComponentDotProducts(const Nnet &a, const Nnet &b) {
  CheckSameComponents(a, b);
  std::vector<double> products;
  for (int32 c = 0; c < a.NumComponents(); ++c) {
    if (const auto *updatable = a.GetComponent(c)->As<UpdatableComponent>())
      products.push_back(
          updatable->DotProduct(*b.GetComponent(c)->As<UpdatableComponent>()));
  }
  return products;
}

double DotProduct(const Nnet &a, const Nnet &b) {
  const std::vector<double> products = ComponentDotProducts(a, b);
  return std::accumulate(products.begin(), products.end(), 0.0);
}

int64 NumParameters(const Nnet &nnet) {
  int64 count = 0;
  ForEach<UpdatableComponent>(
      nnet, [&](const auto &c) { count += c.NumParameters(); });
  return count;
}

int32 NumUpdatableComponents(const Nnet &nnet) {
  int32 count = 0;
  ForEach<UpdatableComponent>(nnet, [&](const auto & /*c*/) { ++count; });
  return count;
}

void SetLearningRate(float learning_rate, Nnet *nnet) {
  ForEach<UpdatableComponent>(
      *nnet, [&](auto &c) { c.SetUnderlyingLearningRate(learning_rate); });
}

void SetBatchnormTestMode(bool test_mode, Nnet *nnet) {
  ForEach<BatchNormComponent>(*nnet, [&](auto &c) { c.test_mode = test_mode; });
}

void SetDropoutTestMode(bool test_mode, Nnet *nnet) {
  const auto set = [&](auto &c) { c.test_mode = test_mode; };
  ForEach<RandomComponent>(*nnet, set);
  ForEach<DropoutMaskComponent>(*nnet, set);
}

void ZeroComponentStats(Nnet *nnet) {
  ForEach<Component>(*nnet, [](Component &c) { c.ZeroStats(); });
}

void RemoveOrphanNodes(bool remove_orphan_inputs, Nnet *nnet) {
  std::vector<int32> orphans;
  for (const int32 node : FindOrphanNodes(*nnet))
    if (remove_orphan_inputs || !nnet->IsInputNode(node))
      orphans.push_back(node);
  nnet->RemoveNodes(orphans);
  KALDI_LOG << "Removed " << orphans.size() << " orphan nodes.";
}

void RemoveOrphanComponents(Nnet *nnet) {
  const std::vector<int32> orphans = FindOrphanComponents(*nnet);
  nnet->RemoveComponents(orphans);
  KALDI_LOG << "Removed " << orphans.size() << " orphan components.";
}

void PrepareForTest(Nnet *nnet) {
  SetBatchnormTestMode(true, nnet);
  SetDropoutTestMode(true, nnet);
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
