#include "fstext/push-special.h"

#include <algorithm>
#include <cmath>

namespace kaldi {
inline namespace cortado {

// The potentials are the dominant eigenvector of the transition matrix, with
// each ending taken as an arc back to the start.
void PushSpecial(FlatFst *fst, float delta) {
  Connect(fst);
  if (fst->start == kNoState) return;
  const int32 num_states = fst->NumStates();
  std::vector<double> arc_probs, final_probs;
  for (const FlatArc &arc : fst->arcs)
    arc_probs.push_back(std::exp(-double{arc.weight}));
  for (const float cost : fst->finals)
    final_probs.push_back(std::exp(-double{cost}));

  constexpr int kMostIterations = 500;
  constexpr double kDamping = 0.1;  // without it, a periodic graph oscillates
  std::vector<double> potentials(num_states, 1.0), next(num_states);
  for (int iteration = 0; iteration < kMostIterations; ++iteration) {
    double least = INFINITY, most = 0;
    for (int32 s = 0; s < num_states; ++s) {
      double sum = final_probs[s] * potentials[fst->start];
      for (uint32 a = fst->arc_starts[s]; a < fst->arc_starts[s + 1]; ++a)
        sum += arc_probs[a] * potentials[fst->arcs[a].nextstate];
      least = std::min(least, sum / potentials[s]);
      most = std::max(most, sum / potentials[s]);
      next[s] = sum + kDamping * potentials[s];
    }
    if (std::log(most / least) <= delta) break;
    constexpr double kSmallest = 1e-250;
    const double largest = *std::max_element(next.begin(), next.end());
    if (!std::isfinite(largest))
      KALDI_ERR << "The FST has a cost too far below zero to push.";
    for (int32 s = 0; s < num_states; ++s)
      potentials[s] = std::max(next[s] / largest, kSmallest);
  }

  for (double &potential : potentials) potential = std::log(potential);
  for (int32 s = 0; s < num_states; ++s) {
    fst->finals[s] +=
        static_cast<float>(potentials[s] - potentials[fst->start]);
    for (uint32 a = fst->arc_starts[s]; a < fst->arc_starts[s + 1]; ++a)
      fst->arcs[a].weight += static_cast<float>(
          potentials[s] - potentials[fst->arcs[a].nextstate]);
  }
}

}  // namespace cortado
}  // namespace kaldi
