#include "gmm/gaussians.h"

#include <algorithm>
#include <cmath>

namespace kaldi {
inline namespace cortado {

namespace {

Gaussian Joined(const Gaussian &a, const Gaussian &b) {
  Gaussian sum = a;
  sum.weight += b.weight;
  const double share = sum.weight > 0 ? b.weight / sum.weight : 0.5;
  for (int32 d = 0; d < sum.mean.Dim(); ++d) {
    const double gap = b.mean(d) - a.mean(d);
    sum.mean(d) += share * gap;
    sum.variance(d) +=
        share * (b.variance(d) - a.variance(d) + (1 - share) * gap * gap);
  }
  return sum;
}

double WeightedEntropy(const Gaussian &gaussian) {
  double sum = 0;
  for (const double variance : gaussian.variance.View())
    sum += std::log(variance);
  return gaussian.weight * sum / 2;
}

}  // namespace

std::vector<Gaussian> GaussiansOf(const DiagGmm &gmm) {
  std::vector<Gaussian> gaussians;
  for (int32 g = 0; g < gmm.NumGauss(); ++g) {
    Gaussian gaussian{gmm.Weights()(g),
                      Vector<double>(gmm.MeansInvVars().Row(g)),
                      Vector<double>(gmm.InvVars().Row(g))};
    for (int32 d = 0; d < gmm.Dim(); ++d) {
      gaussian.variance(d) = 1 / gaussian.variance(d);
      gaussian.mean(d) *= gaussian.variance(d);
    }
    gaussians.push_back(std::move(gaussian));
  }
  return gaussians;
}

DiagGmm MixtureOf(const std::vector<Gaussian> &gaussians) {
  const auto count = static_cast<int32>(gaussians.size());
  const int32 dim = gaussians.at(0).mean.Dim();
  Vector<float> weights(count);
  Matrix<float> means(count, dim), variances(count, dim);
  for (int32 g = 0; g < count; ++g) {
    weights(g) = static_cast<float>(gaussians[g].weight);
    std::copy_n(gaussians[g].mean.Data(), dim, means.RowData(g));
    std::copy_n(gaussians[g].variance.Data(), dim, variances.RowData(g));
  }
  return {std::move(weights), means, variances};
}

Gaussian GaussianOfFrames(MatrixView<const float> frames, double floor) {
  if (frames.Empty()) KALDI_ERR << "There are no frames to start a GMM from.";
  Gaussian gaussian{1, Vector<double>(frames.cols),
                    Vector<double>(frames.cols)};
  for (int32 t = 0; t < frames.rows; ++t) {
    for (int32 d = 0; d < frames.cols; ++d) {
      const double value = frames(t, d);
      gaussian.mean(d) += value;
      gaussian.variance(d) += value * value;
    }
  }
  gaussian.mean.Scale(1.0 / frames.rows);
  for (int32 d = 0; d < frames.cols; ++d)
    gaussian.variance(d) = std::max(gaussian.variance(d) / frames.rows -
                                        gaussian.mean(d) * gaussian.mean(d),
                                    floor);
  return gaussian;
}

void SplitGaussians(int32 target, float perturbation, Rng *rng, DiagGmm *gmm) {
  if (target <= gmm->NumGauss()) return;
  std::vector<Gaussian> gaussians = GaussiansOf(*gmm);
  while (gaussians.size() < static_cast<size_t>(target)) {
    Gaussian &heaviest =
        *std::max_element(gaussians.begin(), gaussians.end(),
                          [](const Gaussian &a, const Gaussian &b) {
                            return a.weight < b.weight;
                          });
    heaviest.weight /= 2;
    Gaussian twin = heaviest;
    for (int32 d = 0; d < gmm->Dim(); ++d) {
      const double shift =
          perturbation * rng->Gauss() * std::sqrt(twin.variance(d));
      twin.mean(d) += shift;
      heaviest.mean(d) -= shift;
    }
    gaussians.push_back(std::move(twin));
  }
  *gmm = MixtureOf(gaussians);
}

void MergeGaussians(int32 target, DiagGmm *gmm) {
  if (target >= gmm->NumGauss()) return;
  std::vector<Gaussian> gaussians = GaussiansOf(*gmm);
  const auto loss = [&](int32 a, int32 b) {
    return WeightedEntropy(Joined(gaussians[a], gaussians[b])) -
           WeightedEntropy(gaussians[a]) - WeightedEntropy(gaussians[b]);
  };
  int32 count = gmm->NumGauss();
  Matrix<double> losses(count, count);
  const auto refresh = [&](int32 a) {
    for (int32 b = 0; b < count; ++b) losses(a, b) = losses(b, a) = loss(a, b);
  };
  for (int32 a = 0; a < count; ++a) refresh(a);
  while (count > std::max(target, 1)) {
    int32 kept = 0, dropped = 1;
    for (int32 a = 0; a < count; ++a)
      for (int32 b = a + 1; b < count; ++b)
        if (losses(a, b) < losses(kept, dropped)) kept = a, dropped = b;
    gaussians[kept] = Joined(gaussians[kept], gaussians[dropped]);
    gaussians[dropped] = gaussians[--count];
    refresh(kept);
    if (dropped < count) refresh(dropped);
  }
  gaussians.resize(count);
  *gmm = MixtureOf(gaussians);
}

}  // namespace cortado
}  // namespace kaldi
