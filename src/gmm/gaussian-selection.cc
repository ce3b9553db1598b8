#include "gmm/gaussian-selection.h"

#include <algorithm>
#include <cmath>

#include "base/kaldi-error.h"
#include "base/wide-floats.h"

namespace kaldi {
inline namespace cortado {

namespace {

KALDI_ALSO_FOR_AVX float Largest(const float *values, size_t size) {
  float best = -INFINITY;
  size_t i = 0;
  if (size >= size_t{4} * kWidth) {
    WideFloats bests = WideFloats{} - INFINITY, next;
    for (; i + kWidth <= size; i += kWidth) {
      LoadWide(values + i, &next);
      bests = next > bests ? next : bests;
    }
    for (int place = 0; place < kWidth; ++place)
      best = std::max(best, bests[place]);
  }
  for (; i < size; ++i) best = std::max(best, values[i]);
  return best;
}

float Best(Span<const float> log_likes) {
  const float best = Largest(log_likes.data, log_likes.size);
  if (!std::isfinite(best))
    KALDI_ERR << "A frame has no finite likelihood under the GMM; check the "
                 "features for huge values.";
  return best;
}

}  // namespace

float NormalizeLogLikelihoods(Span<float> values) {
  const float best = Best(values);
  float total = 0;
  for (float &value : values)
    total += value =
        value - best > kNegligibleLogRatio ? std::exp(value - best) : 0;
  for (float &value : values) value /= total;
  return best + std::log(total);
}

void KeepOnly(const std::vector<int32> &gaussians, Span<float> log_likes) {
  const std::vector<float> all(log_likes.begin(), log_likes.end());
  std::fill(log_likes.begin(), log_likes.end(), -INFINITY);
  for (const int32 g : gaussians) {
    if (static_cast<size_t>(g) >= all.size())
      KALDI_ERR << "The selection has Gaussian " << g
                << " but the GMM has only " << all.size() << '.';
    log_likes[g] = all[g];
  }
}

void LikeliestGaussians(Span<const float> log_likes, int32 max_count,
                        float log_ratio,
                        std::vector<GaussianPosterior> *selected) {
  const float best = Best(log_likes), cutoff = best + log_ratio;
  selected->clear();
  for (size_t g = 0; g < log_likes.size; ++g)
    if (log_likes[g] > cutoff || log_likes[g] == best)
      selected->push_back({static_cast<int32>(g), log_likes[g]});
  const size_t count = std::min<size_t>(max_count, selected->size());
  std::partial_sort(
      selected->begin(), selected->begin() + count, selected->end(),
      [](const GaussianPosterior &a, const GaussianPosterior &b) {
        return a.posterior != b.posterior ? a.posterior > b.posterior
                                          : a.gaussian < b.gaussian;
      });
  selected->resize(count);
}

float SelectGaussians(Span<const float> log_likes, int32 max_count,
                      float min_post,
                      std::vector<GaussianPosterior> *selected) {
  KALDI_ASSERT(max_count > 0 && min_post < 1);
  // Whatever is below this would be dropped even if the best stood alone.
  LikeliestGaussians(log_likes, max_count, std::log(min_post), selected);

  const float log_like = ConvertToPosteriors(*selected, min_post);
  while (selected->back().posterior == 0) selected->pop_back();
  return log_like;
}

}  // namespace cortado
}  // namespace kaldi
