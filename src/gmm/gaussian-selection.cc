#include "gmm/gaussian-selection.h"

#include <algorithm>
#include <cmath>

#include "base/kaldi-error.h"
#include "gmm/wide-ratios.h"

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

// Replaces each value by exp(value - best), and returns their sum.
KALDI_ALSO_FOR_AVX float ExponentiateBelow(float best, Span<float> values) {
  WideFloats sums{}, x;
  size_t i = 0;
  for (; i + kWidth <= values.size; i += kWidth) {
    LoadWide(values.data + i, &x);
    x -= best;
    Exponentiate(&x);
    std::memcpy(values.data + i, &x, sizeof(x));
    sums += x;
  }
  if (const size_t rest = values.size - i; rest > 0) {
    for (size_t place = 0; place < kWidth; ++place)
      x[place] = place < rest ? values.data[i + place] - best : -INFINITY;
    Exponentiate(&x);
    for (size_t place = 0; place < rest; ++place)
      values.data[i + place] = x[place];
    sums += x;
  }
  return SumOf(sums);
}

// Few values reach `least`, so they are first counted a block at a time.
KALDI_ALSO_FOR_AVX void CollectFrom(float least, Span<const float> values,
                                    std::vector<GaussianPosterior> *found) {
  constexpr size_t kBlock = 32;
  for (size_t first = 0; first < values.size; first += kBlock) {
    const size_t count = std::min(kBlock, values.size - first);
    const float *block = values.data + first;
    int32 num_found = 0;
    for (size_t i = 0; i < count; ++i) num_found += block[i] >= least ? 1 : 0;
    for (size_t i = 0; num_found > 0; ++i) {
      if (!(block[i] >= least)) continue;
      found->push_back({static_cast<int32>(first + i), block[i]});
      --num_found;
    }
  }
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
  const float total = ExponentiateBelow(best, values);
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
  CollectFrom(std::min(std::nextafter(cutoff, INFINITY), best), log_likes,
              selected);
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
