#pragma once

#include <cmath>
#include <vector>

#include "base/span.h"

namespace kaldi {
inline namespace cortado {

struct GaussianPosterior {
  int32 gaussian;
  float posterior;
};

// `entries` arrive likeliest first, holding log-likelihoods. All but the first
// of those with less than `min_post` of the total get posterior zero, and the
// rest sum to one. Returns the log-likelihood of the rest.
KALDI_HD inline float ConvertToPosteriors(Span<GaussianPosterior> entries,
                                          float min_post) {
  const float best = entries[0].posterior;
  float total = 0;
  for (GaussianPosterior &entry : entries)
    total += entry.posterior = expf(entry.posterior - best);
  const float least = min_post * total;
  for (size_t i = entries.size - 1; i > 0 && entries[i].posterior < least;
       --i) {
    total -= entries[i].posterior;
    entries[i].posterior = 0;
  }
  for (GaussianPosterior &entry : entries) entry.posterior /= total;
  return best + logf(total);
}

// Turns log-likelihoods into posteriors, with zero for the negligible ones, and
// returns the log of their total. Throws if no likelihood is finite.
float NormalizeLogLikelihoods(Span<float> values);

// The Gaussians to consider for each frame.
using GaussianSelection = std::vector<std::vector<int32>>;

// Gives all other Gaussians a likelihood of zero. Throws if one does not exist.
void KeepOnly(const std::vector<int32> &gaussians, Span<float> log_likes);

// The `max_count` likeliest Gaussians, best first, with their log-likelihoods,
// of those above the best plus `log_ratio`.
void LikeliestGaussians(Span<const float> log_likes, int32 max_count,
                        float log_ratio,
                        std::vector<GaussianPosterior> *selected);

// Takes the `max_count` likeliest Gaussians, then
// drops all but the first of those that have less than
// `min_post` of their total. `selected` gets the rest,
// likeliest first and summing to one. Returns their
// log-likelihood. Throws if no likelihood is finite.
float SelectGaussians(Span<const float> log_likes, int32 max_count,
                      float min_post, std::vector<GaussianPosterior> *selected);

}  // namespace cortado
}  // namespace kaldi
