// Agglomerative clustering with average linkage: each point starts alone, and
// the two clusters whose pairs of points cost least on average join, again and
// again.

#pragma once

#include <limits>
#include <vector>

#include "matrix/kaldi-matrix.h"

namespace kaldi {
inline namespace cortado {

struct ClusteringLimits {
  // Joining stops at the first of these two.
  float max_cost = std::numeric_limits<float>::infinity();
  int32 min_clusters = 1;
  // No cluster gets more than this share of the points, rounded up.
  float max_share = 1;
  // More points are first clustered in equal runs of at most so many, each to
  // ten times `min_clusters`.
  int32 max_points_at_once = std::numeric_limits<int16>::max();
};

// Reads the costs above the diagonal. Returns each point's label, from 1: first
// the points that stayed alone, then the clusters in the order of their making.
std::vector<int32> ClusterPoints(const Matrix<float> &costs,
                                 const ClusteringLimits &limits);

}  // namespace cortado
}  // namespace kaldi
