#include "nnet3/nnet-low-rank.h"

#include <cmath>

#include "matrix/linear-algebra.h"
#include "nnet3/nnet-updatable-component.h"
#include "nnet3/nnet-utils.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

bool ExceedsRank(const Component &component, int32 rank) {
  return component.InputDim() > rank && component.OutputDim() > rank;
}

Svd Decompose(const Nnet &nnet, int32 c) {
  const Matrix<float> &weights =
      nnet.GetComponent(c)->As<UpdatableComponent>()->linear_params;
  if (!AllFinite(weights.Elements()))
    KALDI_ERR << "The component '" << nnet.GetComponentName(c)
              << "' has weights that are not finite; use a model from before "
                 "training diverged.";
  return SingularValueDecomposition(Matrix<double>(weights.View()));
}

int32 RankHolding(float energy_share, const Vector<double> &singular_values) {
  double missing = energy_share * Dot(singular_values, singular_values);
  int32 rank = 0;
  do {
    missing -= singular_values(rank) * singular_values(rank);
  } while (++rank < singular_values.Dim() && missing > 0.0);
  return rank;
}

// The approximation is outer * inner; they share the singular values equally.
struct Factors {
  Matrix<float> inner;
  Matrix<float> outer;

  Factors(const Svd &svd, int32 rank)
      : inner(svd.vt.View().RowRange(0, rank)),
        outer(svd.u.View().ColRange(0, rank)) {
    for (int32 k = 0; k < rank; ++k) {
      const auto root = static_cast<float>(std::sqrt(svd.values(k)));
      for (float &value : inner.Row(k)) value *= root;
      for (int32 r = 0; r < outer.NumRows(); ++r) outer(r, k) *= root;
    }
  }
};

template <typename T>
std::unique_ptr<T> NewFactor(const UpdatableComponent &original,
                             Matrix<float> weights) {
  auto factor = std::make_unique<T>();
  factor->learning_rate = original.learning_rate;
  factor->learning_rate_factor = original.learning_rate_factor;
  factor->max_change = original.max_change;
  factor->l2_regularize = original.l2_regularize;
  factor->is_gradient = original.is_gradient;
  factor->linear_params = std::move(weights);
  return factor;
}

int32 AddComponent(const std::string &name,
                   std::unique_ptr<Component> component, Nnet *nnet) {
  if (nnet->GetComponentIndex(name) >= 0)
    KALDI_ERR << "There is already a component '" << name
              << "'; remove it first.";
  return nnet->SetComponent(name, std::move(component));
}

// Makes each node that applies `original` apply `inner` and then `outer`.
void SplitNodes(int32 original, int32 inner, int32 outer, Nnet *nnet) {
  for (int32 node = 0; node < nnet->NumNodes(); ++node) {
    NetworkNode first = nnet->GetNode(node);
    if (first.component != original) continue;
    nnet->SetNodeName(node, first.name + "_b");
    first.name += "_a";
    first.component = inner;
    nnet->InsertNode(node, std::move(first));
    NetworkNode *second = nnet->MutableNode(node + 1);
    second->component = outer;
    second->input = Descriptor();
    second->input.node = node;
  }
}

bool Factorize(int32 c, const FactorizationOptions &options, Nnet *nnet) {
  constexpr int32 kInnerRankIn = 40;  // what Kaldi gives the new linear layer
  const std::string name = nnet->GetComponentName(c);
  const auto &affine = *nnet->GetComponent(c)->As<UpdatableComponent>();
  if (!ExceedsRank(affine, options.bottleneck_dim)) {
    KALDI_WARN << "Keeping " << name
               << ", which is no wider than the bottleneck.";
    return false;
  }
  const Svd svd = Decompose(*nnet, c);
  const int32 rank = options.energy_threshold > 0.0f
                         ? RankHolding(options.energy_threshold, svd.values)
                         : options.bottleneck_dim;
  const double inputs = affine.InputDim(), outputs = affine.OutputDim();
  const auto shrinkage =
      static_cast<float>(rank * (inputs + outputs) / (inputs * outputs));
  const bool worthwhile = shrinkage <= options.shrinkage_threshold;
  KALDI_LOG << (worthwhile ? "Factorizing " : "Keeping ") << name << ": rank "
            << rank << " takes " << shrinkage << " times its weights.";
  if (!worthwhile) return false;

  Factors factors(svd, rank);
  auto inner = NewFactor<LinearComponent>(affine, std::move(factors.inner));
  inner->natural_gradient.rank_in = kInnerRankIn;
  auto outer = NewFactor<NaturalGradientAffineComponent>(
      affine, std::move(factors.outer));
  outer->bias_params = affine.bias_params;
  const int32 inner_index = AddComponent(name + "_a", std::move(inner), nnet);
  const int32 outer_index = AddComponent(name + "_b", std::move(outer), nnet);
  SplitNodes(c, inner_index, outer_index, nnet);
  return true;
}

}  // namespace

int32 FactorizeComponents(const std::vector<int32> &components,
                          const FactorizationOptions &options, Nnet *nnet) {
  KALDI_ASSERT(options.bottleneck_dim > 0 || options.energy_threshold > 0.0f);
  int32 count = 0;
  for (const int32 c : components) {
    KALDI_ASSERT(IsAffine(*nnet->GetComponent(c)));
    if (Factorize(c, options, nnet)) ++count;
  }
  if (count > 0) {
    RemoveOrphanNodes(/*remove_orphan_inputs=*/false, nnet);
    RemoveOrphanComponents(nnet);
  }
  return count;
}

bool ReduceRank(int32 component, int32 rank, Nnet *nnet) {
  KALDI_ASSERT(rank > 0 && IsAffine(*nnet->GetComponent(component)));
  auto *affine = nnet->GetComponent(component)->As<UpdatableComponent>();
  if (!ExceedsRank(*affine, rank)) return false;
  const Factors factors(Decompose(*nnet, component), rank);
  Gemm(1.0f, factors.outer, kNoTrans, factors.inner, kNoTrans, 0.0f,
       affine->linear_params);
  return true;
}

bool IsAffine(const Component &component) {
  return component.As<AffineComponent>() ||
         component.As<NaturalGradientAffineComponent>();
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
