#include "gmm/gaussian-selection.h"

#include <algorithm>
#include <cmath>

#include "base/kaldi-error.h"

namespace kaldi {
inline namespace cortado {

float SelectGaussians(Span<const float> log_likes, int32 max_count,
                      float min_post,
                      std::vector<GaussianPosterior> *selected) {
  KALDI_ASSERT(max_count > 0 && min_post < 1);
  float best = -INFINITY;
  for (const float log_like : log_likes) best = std::max(best, log_like);
  if (!std::isfinite(best))
    KALDI_ERR << "A frame has no finite likelihood under the GMM; check the "
                 "features for huge values.";

  // Whatever is below this would be dropped even if the best stood alone.
  const float cutoff = best + std::log(min_post);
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

  const float log_like = ConvertToPosteriors(*selected, min_post);
  while (selected->back().posterior == 0) selected->pop_back();
  return log_like;
}

}  // namespace cortado
}  // namespace kaldi
