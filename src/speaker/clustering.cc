#include "speaker/clustering.h"

#include <cmath>
#include <tuple>

namespace kaldi {
inline namespace cortado {

namespace {

using Cluster = std::vector<int32>;  // its points

// Each cluster remembers its cheapest link to an older one. No cluster ever
// becomes older than another, so a link whose other end has gone is still a
// lower bound. It is looked for again only once it is the least of all, which
// keeps the time about quadratic.
class Agglomeration {
 public:
  Agglomeration(const Matrix<float> &costs, std::vector<Cluster> clusters,
                size_t max_size)
      : size_(static_cast<int32>(clusters.size())),
        max_size_(max_size),
        totals_(size_, size_),
        next_age_(size_) {
    for (int32 a = 0; a < size_; ++a) {
      for (int32 b = 0; b < a; ++b) {
        double total = 0;
        for (const int32 i : clusters[a])
          for (const int32 j : slots_[b].points)
            total += costs(std::min(i, j), std::max(i, j));
        totals_(a, b) = totals_(b, a) = static_cast<float>(total);
      }
      slots_.push_back({std::move(clusters[a]), a, {}});
    }
    for (int32 a = 0; a < size_; ++a) FindLink(a);
  }

  // Returns the clusters, oldest first.
  std::vector<Cluster> Run(float max_cost, int64 min_clusters) {
    for (int32 left = size_; left > min_clusters;) {
      const auto least = std::min_element(
          slots_.begin(), slots_.end(),
          [](const Slot &a, const Slot &b) { return a.link < b.link; });
      const Link link = least->link;
      if (link.slot < 0 || link.cost > max_cost) break;
      const auto a = static_cast<int32>(least - slots_.begin());
      if (slots_[link.slot].age == link.older) {
        Join(a, link.slot);
        --left;
      }
      FindLink(a);
    }
    std::sort(slots_.begin(), slots_.end(),
              [](const Slot &a, const Slot &b) { return a.age < b.age; });
    std::vector<Cluster> clusters;
    for (Slot &slot : slots_)
      if (slot.age != kGone) clusters.push_back(std::move(slot.points));
    return clusters;
  }

 private:
  static constexpr int32 kGone = -1;
  // From a cluster to an older one. Of equal costs, the oldest pair wins.
  struct Link {
    float cost = INFINITY;
    int32 older = INT32_MAX, newer = INT32_MAX;  // ages
    int32 slot = -1;                             // of the older

    bool operator<(const Link &other) const {
      return std::tie(cost, older, newer) <
             std::tie(other.cost, other.older, other.newer);
    }
  };
  struct Slot {
    Cluster points;
    int32 age;  // counts up as clusters are made
    Link link;
  };

  void FindLink(int32 a) {
    Slot &own = slots_[a];
    own.link = {};
    for (int32 b = 0; b < size_; ++b) {
      const Slot &other = slots_[b];
      if (other.age == kGone || other.age >= own.age ||
          own.points.size() + other.points.size() > max_size_)
        continue;
      const auto pairs =
          static_cast<float>(own.points.size() * other.points.size());
      own.link = std::min(own.link,
                          Link{totals_(a, b) / pairs, other.age, own.age, b});
    }
  }

  void Join(int32 a, int32 b) {
    for (int32 c = 0; c < size_; ++c)
      totals_(c, a) = totals_(a, c) += totals_(b, c);
    slots_[a].points.insert(slots_[a].points.end(), slots_[b].points.begin(),
                            slots_[b].points.end());
    slots_[a].age = next_age_++;
    slots_[b] = {{}, kGone, {}};
  }

  const int32 size_;
  const size_t max_size_;
  Matrix<float> totals_;  // the costs of all pairs of points, by their slots
  std::vector<Slot> slots_;
  int32 next_age_;
};

}  // namespace

std::vector<int32> ClusterPoints(const Matrix<float> &costs,
                                 const ClusteringLimits &limits) {
  const int32 size = costs.NumRows();
  KALDI_ASSERT(costs.NumCols() == size && limits.max_points_at_once > 0);
  if (size == 0) return {};
  const auto max_size = static_cast<size_t>(
      std::ceil(static_cast<float>(size) * limits.max_share));
  const int32 num_runs = 1 + (size - 1) / limits.max_points_at_once,
              run_size = DivideRoundingUp(size, num_runs);
  std::vector<Cluster> clusters;
  for (int32 first = 0; first < size; first += run_size) {
    std::vector<Cluster> run;
    for (int32 i = first; i < std::min(size, first + run_size); ++i)
      run.push_back({i});
    if (num_runs > 1)
      run = Agglomeration(costs, std::move(run), max_size)
                .Run(limits.max_cost, int64{10} * limits.min_clusters);
    clusters.insert(clusters.end(), run.begin(), run.end());
  }
  clusters = Agglomeration(costs, std::move(clusters), max_size)
                 .Run(limits.max_cost, limits.min_clusters);
  std::vector<int32> labels(size);
  for (size_t c = 0; c < clusters.size(); ++c)
    for (const int32 point : clusters[c])
      labels[point] = static_cast<int32>(c) + 1;
  return labels;
}

}  // namespace cortado
}  // namespace kaldi
