#include "testing/search-samples.h"

namespace kaldi {
inline namespace cortado {

std::vector<int32> PdfsOfTransitions() {
  std::vector<int32> pdfs{0};
  for (int32 pdf = 0; pdf < kNumSamplePdfs; ++pdf) pdfs.push_back(pdf);
  return pdfs;
}

float RandomCost(int32 low, int32 high, Rng *rng) {
  return static_cast<float>(rng->Int(64 * low, 64 * high)) / 64;
}

FlatFst RandomGraph(int32 num_states, Rng *rng) {
  FlatFst fst;
  fst.start = rng->Int(0, num_states / 4);
  const auto add_arc = [&](int32 ilabel, float weight, int32 nextstate) {
    fst.AddArcToLastState(
        {ilabel, static_cast<int32>(fst.arcs.size()) + 1, weight, nextstate});
  };
  for (int32 state = 0; state < num_states; ++state) {
    fst.AddState(rng->WithProbability(0.1f) ? RandomCost(0, 3, rng)
                                            : kInfiniteCost);
    for (int32 n = rng->Int(1, rng->WithProbability(0.02f) ? 100 : 3); n > 0;
         --n) {
      add_arc(rng->Int(1, kNumSamplePdfs), RandomCost(0, 3, rng),
              rng->Int(0, num_states - 1));
      if (state + 1 < num_states && rng->WithProbability(0.15f))
        add_arc(0, RandomCost(-1, 4, rng), rng->Int(state + 1, num_states - 1));
    }
  }
  return fst;
}

Matrix<float> RandomScores(int32 num_frames, Rng *rng) {
  Matrix<float> scores(num_frames, kNumSamplePdfs);
  for (int32 t = 0; t < num_frames; ++t)
    for (int32 pdf = 0; pdf < kNumSamplePdfs; ++pdf)
      scores(t, pdf) = RandomCost(-6, 6, rng);
  return scores;
}

Matrix<float> UntiedScores(int32 num_frames, Rng *rng) {
  Matrix<float> scores = RandomScores(num_frames, rng);
  for (float &score : scores.Elements())
    score += static_cast<float>(rng->Int(0, 1 << 20)) / (1 << 20);
  return scores;
}

ArcListing Listing(const RawLattice &lattice) {
  ArcListing listing;
  for (const RawLattice::Arc &arc : lattice.arcs)
    listing.emplace_back(arc.from, arc.to, arc.word, arc.graph_cost,
                         arc.acoustic_cost);
  for (const RawLattice::Final &final : lattice.finals)
    listing.emplace_back(final.state, lattice.start, 0, final.graph_cost, 0);
  return listing;
}

}  // namespace cortado
}  // namespace kaldi
