#include "lat/lattice-algorithms.h"

#include <algorithm>
#include <cmath>
#include "lat/path-costs.h"

namespace kaldi {
inline namespace cortado {

namespace {

using Arc = FlatLattice::Arc;
using Weight = FlatLattice::Weight;

// Keeps the states of `order`, in that order, and the arcs between them and
// the final weights for which keep(from, to, weight) holds. `to` is kNoState
// for a final weight.
template <typename Keep>
void Select(const std::vector<int32> &order, Keep keep, FlatLattice *lattice) {
  std::vector<int32> new_state(lattice->NumStates(), kNoState);
  for (size_t i = 0; i < order.size(); ++i)
    new_state[order[i]] = static_cast<int32>(i);
  FlatLattice result;
  const auto copy = [&](const Weight &weight) {
    return result.MakeWeight(weight.graph_cost, weight.acoustic_cost,
                             lattice->Alignment(weight));
  };
  for (const int32 s : order) {
    const Weight &final = lattice->finals[s];
    result.AddState(final.IsPossible() && keep(s, kNoState, final)
                        ? copy(final)
                        : Weight::Impossible());
    for (const Arc &arc : lattice->Arcs(s)) {
      if (new_state[arc.nextstate] != kNoState && arc.weight.IsPossible() &&
          keep(s, arc.nextstate, arc.weight))
        result.AddArcToLastState(
            {arc.word, new_state[arc.nextstate], copy(arc.weight)});
    }
  }
  if (!result.Empty()) result.start = 0;
  *lattice = std::move(result);
}

// The present order if it is topological.
std::vector<int32> TopologicalOrder(const FlatLattice &lattice) {
  std::vector<int32> order;
  if (IsTopSorted(lattice)) {
    for (int32 s = 0; s < lattice.NumStates(); ++s) order.push_back(s);
    return order;
  }
  std::vector<int32> num_entering(lattice.NumStates());
  for (const Arc &arc : lattice.arcs) ++num_entering[arc.nextstate];
  for (int32 s = 0; s < lattice.NumStates(); ++s) {
    if (num_entering[s] == 0) order.push_back(s);
  }
  for (size_t i = 0; i < order.size(); ++i) {
    for (const Arc &arc : lattice.Arcs(order[i])) {
      if (--num_entering[arc.nextstate] == 0) order.push_back(arc.nextstate);
    }
  }
  if (order.size() != num_entering.size())
    KALDI_ERR << "The lattice has a cycle; a lattice must be acyclic.";
  return order;
}

}  // namespace

void ScaleLattice(const LatticeScales &scales, FlatLattice *lattice) {
  const auto scale = [&](Weight &weight) {
    if (!weight.IsPossible()) return;
    const double graph = weight.graph_cost;
    const double acoustic = weight.acoustic_cost;
    weight.graph_cost = static_cast<float>(scales.graph * graph +
                                           scales.acoustic_to_graph * acoustic);
    weight.acoustic_cost = static_cast<float>(scales.acoustic * acoustic +
                                              scales.graph_to_acoustic * graph);
  };
  for (Arc &arc : lattice->arcs) scale(arc.weight);
  for (Weight &final : lattice->finals) scale(final);
}

void AddWordInsertionPenalty(float penalty, FlatLattice *lattice) {
  for (Arc &arc : lattice->arcs) {
    if (arc.word != 0) arc.weight.graph_cost += penalty;
  }
}

bool IsTopSorted(const FlatLattice &lattice) {
  for (int32 s = 0; s < lattice.NumStates(); ++s) {
    for (const Arc &arc : lattice.Arcs(s)) {
      if (arc.nextstate <= s) return false;
    }
  }
  return lattice.Empty() || lattice.start == 0;
}

void TopSortAndTrim(FlatLattice *lattice) {
  if (lattice->Empty()) return;
  std::vector<int32> order = TopologicalOrder(*lattice);
  std::vector<bool> reached(order.size()), ends(order.size());
  reached[lattice->start] = true;
  for (const int32 s : order) {
    for (const Arc &arc : lattice->Arcs(s)) {
      if (reached[s] && arc.weight.IsPossible()) reached[arc.nextstate] = true;
    }
  }
  for (auto s = order.rbegin(); s != order.rend(); ++s) {
    ends[*s] = lattice->finals[*s].IsPossible();
    for (const Arc &arc : lattice->Arcs(*s)) {
      if (ends[arc.nextstate] && arc.weight.IsPossible()) ends[*s] = true;
    }
  }
  order.erase(std::remove_if(order.begin(), order.end(),
                             [&](int32 s) { return !reached[s] || !ends[s]; }),
              order.end());
  Select(
      order, [](int32, int32, const Weight &) { return true; }, lattice);
}

void PruneLattice(float beam, FlatLattice *lattice) {
  TopSortAndTrim(lattice);
  if (lattice->Empty()) return;
  const PathCosts costs(*lattice, Semiring::kTropical);
  constexpr double kRoundingAllowance = 1e-6;
  Select(
      TopologicalOrder(*lattice),
      [&](int32 from, int32 to, const Weight &weight) {
        return costs.Excess(from, weight, to) <= beam + kRoundingAllowance;
      },
      lattice);
  TopSortAndTrim(lattice);
}

std::vector<double> BackwardCosts(const FlatLattice &lattice) {
  std::vector<double> costs(lattice.NumStates());
  for (int32 s = lattice.NumStates() - 1; s >= 0; --s) {
    costs[s] = lattice.finals[s].Cost();
    for (const Arc &arc : lattice.Arcs(s))
      costs[s] = std::min(costs[s], arc.weight.Cost() + costs[arc.nextstate]);
  }
  return costs;
}

std::vector<int32> StateTimes(const FlatLattice &lattice) {
  std::vector<int32> times(lattice.NumStates(), -1);
  if (!times.empty()) times[0] = 0;
  for (int32 s = 0; s < lattice.NumStates(); ++s) {
    if (times[s] < 0) continue;
    for (const Arc &arc : lattice.Arcs(s)) {
      const int32 time = times[s] + static_cast<int32>(arc.weight.num_frames);
      int32 &known = times[arc.nextstate];
      if (known >= 0 && known != time)
        KALDI_ERR << "One state of the lattice is reached after both " << known
                  << " and " << time
                  << " frames; use a lattice that has its alignments.";
      known = time;
    }
  }
  return times;
}

double LogAdd(double a, double b) {
  if (a < b) std::swap(a, b);
  return std::isinf(b) ? a : a + std::log1p(std::exp(b - a));
}

LatticePosteriors ComputePosteriors(const FlatLattice &lattice) {
  LatticePosteriors result;
  if (lattice.Empty()) return result;
  const std::vector<int32> times = StateTimes(lattice);
  const PathCosts costs(lattice, Semiring::kLog);
  result.log_likelihood = -costs.Total();
  Posterior &frames = result.transition_ids;
  const auto add = [&](int32 from, const Weight &weight, int32 to) {
    if (!weight.IsPossible() || times[from] < 0) return;
    const double posterior = std::exp(-costs.Excess(from, weight, to));
    result.acoustic_log_likelihood -= posterior * weight.acoustic_cost;
    size_t frame = times[from];
    frames.resize(std::max(frames.size(), frame + weight.num_frames));
    for (const int32 id : lattice.Alignment(weight))
      frames[frame++].emplace_back(id, static_cast<float>(posterior));
  };
  for (int32 s = 0; s < lattice.NumStates(); ++s) {
    add(s, lattice.finals[s], kNoState);
    for (const Arc &arc : lattice.Arcs(s)) add(s, arc.weight, arc.nextstate);
  }
  for (auto &frame : frames) MergePosteriorEntries(&frame);
  return result;
}

}  // namespace cortado
}  // namespace kaldi
