#include "lat/lattice-depth.h"

#include <algorithm>
#include <numeric>
#include <tuple>

#include "lat/lattice-algorithms.h"
#include "lat/path-costs.h"

namespace kaldi {
inline namespace cortado {

namespace {

// Adds an arc to `depths`, and returns the greatest depth along it.
int32 Cross(size_t first_frame, size_t num_frames, std::vector<int32> *depths) {
  depths->resize(std::max(depths->size(), first_frame + num_frames));
  int32 deepest = 0;
  for (size_t t = first_frame; t < first_frame + num_frames; ++t)
    deepest = std::max(deepest, ++(*depths)[t]);
  return deepest;
}

}  // namespace

std::vector<int32> FrameDepths(const FlatLattice &lattice) {
  const std::vector<int32> times = StateTimes(lattice);
  std::vector<int32> depths;
  for (int32 s = 0; s < lattice.NumStates(); ++s) {
    Cross(times[s], lattice.finals[s].num_frames, &depths);
    for (const FlatLattice::Arc &arc : lattice.Arcs(s))
      Cross(times[s], arc.weight.num_frames, &depths);
  }
  return depths;
}

float DepthTotals::Add(const FlatLattice &lattice) {
  const std::vector<int32> depths = FrameDepths(lattice);
  const DepthTotals own{std::accumulate(depths.begin(), depths.end(), 0.0),
                        static_cast<int64>(depths.size())};
  crossings += own.crossings;
  num_frames += own.num_frames;
  return static_cast<float>(own.Mean());
}

void LimitDepth(int32 max_depth, FlatLattice *lattice) {
  if (lattice->Empty()) return;
  const std::vector<int32> times = StateTimes(*lattice);
  const PathCosts costs(*lattice, Semiring::kTropical);
  std::vector<std::tuple<double, size_t, int32>> ranked;  // excess, arc, frame
  for (int32 s = 0; s < lattice->NumStates(); ++s) {
    for (const FlatLattice::Arc &arc : lattice->Arcs(s))
      ranked.emplace_back(costs.Excess(s, arc.weight, arc.nextstate),
                          ranked.size(), times[s]);
  }
  std::sort(ranked.begin(), ranked.end());
  std::vector<int32> depths;
  for (const auto &[excess, arc, first_frame] : ranked) {
    FlatLattice::Weight &weight = lattice->arcs[arc].weight;
    if (Cross(first_frame, weight.num_frames, &depths) > max_depth)
      weight = FlatLattice::Weight::Impossible();
  }
  TopSortAndTrim(lattice);
}

}  // namespace cortado
}  // namespace kaldi
