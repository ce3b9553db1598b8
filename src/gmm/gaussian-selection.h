#pragma once

#include <vector>

#include "base/span.h"

namespace kaldi {
inline namespace cortado {

struct GaussianPosterior {
  int32 gaussian;
  float posterior;
};

// Takes the `max_count` likeliest Gaussians, then drops all but the first of
// those that have less than `min_post` of their total. `selected` gets the
// rest, likeliest first and summing to one. Returns their log-likelihood.
// Throws if no likelihood is finite.
float SelectGaussians(Span<const float> log_likes, int32 max_count,
                      float min_post, std::vector<GaussianPosterior> *selected);

}  // namespace cortado
}  // namespace kaldi
