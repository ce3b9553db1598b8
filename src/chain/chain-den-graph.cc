#include "chain/chain-den-graph.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "chain/acceptor-conversion.h"

namespace kaldi {
inline namespace cortado {

namespace chain {

namespace {

// Each state's choices, stopping included, are scaled to sum to one, and so is
// each frame's occupancy.
std::vector<float> AverageOccupancy(
    const FlatAcceptor &fst, const std::vector<DenominatorGraph::Arc> &arcs) {
  constexpr int kFrames = 100;
  const int32 states = fst.NumStates();
  std::vector<double> choices(states), now(states), next(states), sum(states);
  for (int32 s = 0; s < states; ++s)
    choices[s] = std::exp(-double{fst.FinalCost(s)});
  for (const auto &arc : arcs) choices[arc.from] += arc.probability;
  now[fst.Start()] = 1;
  for (int t = 0; t < kFrames; ++t) {
    const double total = std::accumulate(now.begin(), now.end(), 0.0);
    if (!(total > 0) || !std::isfinite(total))
      KALDI_ERR << "The graph has no path of " << t
                << " frames with a finite weight, so it is not a denominator "
                   "graph; make one with chain-make-den-fst";
    for (int32 s = 0; s < states; ++s) {
      sum[s] += now[s] / (total * kFrames);
      now[s] = choices[s] > 0 ? now[s] / (total * choices[s]) : 0;
      next[s] = 0;
    }
    for (const auto &arc : arcs)
      next[arc.to] += now[arc.from] * arc.probability;
    now.swap(next);
  }
  return {sum.begin(), sum.end()};
}

}  // namespace

DenominatorGraph::DenominatorGraph(const FlatAcceptor &fst, int32 num_pdfs,
                                   std::string name)
    : name_(std::move(name)), num_pdfs_(num_pdfs) {
  arcs_.reserve(fst.NumArcs());
  for (int32 s = 0; s < fst.NumStates(); ++s) {
    for (const FlatAcceptor::Arc &arc : fst.Arcs(s)) {
      arcs_.push_back({s, arc.next, arc.label - 1, std::exp(-arc.cost)});
      highest_pdf_ = std::max(highest_pdf_, arc.label - 1);
    }
  }
  if (highest_pdf_ >= num_pdfs)
    KALDI_ERR
        << "The denominator graph uses " << highest_pdf_ + 1
        << " pdfs but the network has " << num_pdfs
        << " outputs; use the den.fst that was made from the model's tree";
  fst.Check(num_pdfs);
  initial_probs_ = AverageOccupancy(fst, arcs_);
}

DenominatorGraph ReadDenominatorGraph(const std::string &rxfilename,
                                      int32 num_pdfs) {
  const FlatFst fst = ReadFlatFst(rxfilename);
  try {
    for (const FlatArc &arc : fst.arcs)
      if (arc.ilabel == 0)
        KALDI_ERR << "The graph has epsilon arcs, so it is not a denominator "
                     "graph; give the den.fst that chain-make-den-fst wrote";
    return {ToAcceptor(fst), num_pdfs, rxfilename};
  } catch (...) {
    RethrowWithContext(rxfilename);
  }
}

}  // namespace chain

}  // namespace cortado
}  // namespace kaldi
