#include "cudadecoder/batched-search.h"

#include <algorithm>
#include <map>
#include <tuple>

#include "cudamatrix/device-matrix.h"
#include "testing/expect-error.h"
#include "testing/on-each-device.h"
#include "testing/search-samples.h"

namespace kaldi {
inline namespace cortado {

namespace {

constexpr int32 kNumPdfs = kNumSamplePdfs;
using Status = SearchChannel::Status;

// An arc as the frame that it leaves, its graph state, word, transition id and
// costs. A final cost has word 0.
using ArcFacts = std::tuple<int32, int32, int32, int32, float, float>;

// The textbook search, which keeps everything and prunes once.
class ReferenceSearch {
 public:
  ReferenceSearch(const FlatFst &fst, const BatchedSearchOptions &options,
                  const Matrix<float> &scores)
      : fst_(fst), options_(options), costs_{{{fst.start, 0.0f}}} {
    FollowEpsilons(BeamAfter(0));
    for (int32 t = 0; t < scores.NumRows(); ++t) AddFrame(t, scores);
  }

  std::vector<ArcFacts> PrunedArcs() const {
    const int32 last = static_cast<int32>(costs_.size()) - 1;
    bool reached_final = false;
    for (const auto &token : costs_[last])
      reached_final |= fst_.finals[token.first] != kInfiniteCost;
    std::vector<Link> links = links_;
    for (const auto &token : costs_[last])
      links.push_back({last,
                       token.first,
                       last + 1,
                       {0, 0, reached_final ? fst_.finals[token.first] : 0, 0},
                       0});

    std::vector<Costs> to_end(last + 2);
    to_end[last + 1][0] = 0;
    const auto cost_on = [&](const Link &link) {
      const auto found = to_end[link.to_frame].find(link.arc.nextstate);
      return found == to_end[link.to_frame].end()
                 ? kInfiniteCost
                 : link.arc.weight + link.acoustic_cost + found->second;
    };
    for (auto link = links.rbegin(); link != links.rend(); ++link)
      Lower(&to_end[link->frame], link->state, cost_on(*link));
    std::vector<ArcFacts> arcs;
    for (const Link &link : links)
      if (costs_[link.frame].at(link.state) + cost_on(link) <=
          to_end[0].at(fst_.start) + options_.lattice_beam)
        arcs.emplace_back(link.frame, link.state, link.arc.olabel,
                          link.arc.ilabel, link.arc.weight, link.acoustic_cost);
    std::sort(arcs.begin(), arcs.end());
    return arcs;
  }

 private:
  using Costs = std::map<int32, float>;
  struct Link {
    int32 frame, state, to_frame;
    FlatArc arc;
    float acoustic_cost;
  };

  static void Lower(Costs *costs, int32 state, float cost) {
    float &old = costs->emplace(state, cost).first->second;
    old = std::min(old, cost);
  }

  void AddFrame(int32 t, const Matrix<float> &scores) {
    std::vector<float> sorted;
    for (const auto &token : costs_[t]) sorted.push_back(token.second);
    std::sort(sorted.begin(), sorted.end());
    const float max_cost =
        sorted[std::min<size_t>(sorted.size(), options_.max_active) - 1];
    std::vector<std::pair<Link, float>> candidates;
    float best = kInfiniteCost;
    for (const auto &[state, cost] : costs_[t])
      for (const FlatArc &arc : fst_.Arcs(state)) {
        if (arc.ilabel == 0 || cost > max_cost) continue;
        const float acoustic =
            -options_.acoustic_scale * scores(t, arc.ilabel - 1);
        candidates.push_back(
            {{t, state, t + 1, arc, acoustic}, cost + arc.weight + acoustic});
        best = std::min(best, candidates.back().second);
      }
    const float cutoff = best + BeamAfter(sorted.size());
    costs_.emplace_back();
    for (const auto &[link, cost] : candidates) Follow(link, cost, cutoff);
    FollowEpsilons(cutoff);
  }

  float BeamAfter(size_t num_tokens) const {
    const double shortfall = std::max(
        0.0, 1 - static_cast<double>(num_tokens) / options_.widen_beam_below);
    return options_.beam *
           static_cast<float>(1 + std::floor(8 * shortfall) / 16);
  }

  // A map's iterator also visits the later states that are added meanwhile.
  void FollowEpsilons(float cutoff) {
    const int32 t = static_cast<int32>(costs_.size()) - 1;
    for (const auto &[state, cost] : costs_[t])
      for (const FlatArc &arc : fst_.Arcs(state))
        if (arc.ilabel == 0)
          Follow({t, state, t, arc, 0}, cost + arc.weight, cutoff);
  }

  void Follow(const Link &link, float cost, float cutoff) {
    if (cost > cutoff) return;
    Lower(&costs_[link.to_frame], link.arc.nextstate, cost);
    links_.push_back(link);
  }

  const FlatFst &fst_;
  const BatchedSearchOptions options_;
  std::vector<Costs> costs_;
  std::vector<Link> links_;
};

// Also checks that arcs come in topological order, and that each of the
// lattice's states is one graph state in one frame.
std::vector<ArcFacts> FactsOf(const RawLattice &lattice, const FlatFst &fst) {
  using Place = std::pair<int32, int32>;
  std::map<int32, Place> places{{lattice.start, {0, fst.start}}};
  std::vector<ArcFacts> facts;
  for (const RawLattice::Arc &arc : lattice.arcs) {
    const auto [frame, state] = places.at(arc.from);
    const Place to{frame + (arc.transition_id != 0),
                   fst.arcs.at(arc.word - 1).nextstate};
    EXPECT_EQ(places.emplace(arc.to, to).first->second, to);
    EXPECT_LT(arc.from, arc.to);
    facts.emplace_back(frame, state, arc.word, arc.transition_id,
                       arc.graph_cost, arc.acoustic_cost);
  }
  for (const RawLattice::Final &final : lattice.finals) {
    const auto [frame, state] = places.at(final.state);
    facts.emplace_back(frame, state, 0, 0, final.graph_cost,
                       final.acoustic_cost);
  }
  std::map<Place, int32> states;
  for (const auto &[number, place] : places) states.emplace(place, number);
  EXPECT_EQ(states.size(), static_cast<size_t>(lattice.num_states));
  std::sort(facts.begin(), facts.end());
  return facts;
}

struct Decoded {
  std::vector<RawLattice> lattices;
  std::vector<Status> statuses;
  size_t most_bytes = 0;
};

Decoded Decode(const Stream &stream, const FlatFst &fst,
               const BatchedSearchOptions &options,
               const std::vector<Matrix<float>> &scores,
               int32 chunk_frames = 1000) {
  const SearchGraph graph(stream, fst, PdfsOfTransitions());
  BatchedSearch search(stream, graph, options);
  std::vector<SearchChannel> channels(scores.size());
  std::vector<DeviceMatrix> on_device;
  for (const Matrix<float> &matrix : scores)
    on_device.emplace_back(stream, matrix, "test");
  for (int32 first = 0;; first += chunk_frames) {
    std::vector<BatchedSearch::Chunk> chunks;
    for (size_t i = 0; i < scores.size(); ++i) {
      const int32 left = scores[i].NumRows() - first;
      if (left >= 0)
        chunks.push_back(
            {&channels[i],
             on_device[i].View().RowRange(first, std::min(left, chunk_frames)),
             left < chunk_frames});
    }
    if (chunks.empty()) break;
    search.AdvanceAndWait(chunks);
  }
  Decoded decoded{search.LatticesToHost(channels), {}};
  for (const SearchChannel &channel : channels) {
    decoded.statuses.push_back(channel.GetStatus());
    decoded.most_bytes = std::max(decoded.most_bytes, channel.DeviceBytes());
  }
  return decoded;
}

class BatchedSearchTest : public OnEachDevice {
 protected:
  void ExpectReferenceLattices(const FlatFst &fst,
                               const BatchedSearchOptions &options,
                               const std::vector<Matrix<float>> &scores) {
    const Decoded decoded = Decode(stream(), fst, options, scores);
    for (size_t i = 0; i < scores.size(); ++i) {
      ASSERT_EQ(decoded.statuses[i], Status::kFinished);
      ASSERT_EQ(FactsOf(decoded.lattices[i], fst),
                ReferenceSearch(fst, options, scores[i]).PrunedArcs());
    }
  }
};

TEST_P(BatchedSearchTest, GivesTheReferenceLattice) {
  for (uint64 seed = 0; seed < 30; ++seed) {
    SCOPED_TRACE(seed);
    Rng rng(seed);
    const FlatFst fst = RandomGraph(rng.Int(1, 400), &rng);
    const BatchedSearchOptions options{RandomCost(2, 12, &rng),
                                       RandomCost(1, 7, &rng),
                                       seed % 3 ? 10000 : rng.Int(1, 60),
                                       seed % 2 ? 1.0f : 0.5f,
                                       1 << rng.Int(0, 13),
                                       1};
    ExpectReferenceLattices(
        fst, options,
        {RandomScores(rng.Int(40, 90), &rng), RandomScores(seed % 3, &rng)});
  }
}

TEST_P(BatchedSearchTest, GrowsForFramesBeyondItsTables) {
  Rng rng(1);
  const FlatFst fst = RandomGraph(20000, &rng);
  for (const int32 max_active : {5000, 100000})
    ExpectReferenceLattices(fst, {40, 5, max_active, 1, 1 << 16, 1},
                            {RandomScores(14, &rng)});
}

TEST_P(BatchedSearchTest, ResultsDependOnNeitherBatchNorChunksNorDevice) {
  Rng rng(2);
  const FlatFst fst = RandomGraph(3000, &rng);
  std::vector<Matrix<float>> scores;
  for (int32 i = 0; i < 6; ++i) scores.push_back(RandomScores(20 * i, &rng));
  // This scale makes sums round.
  BatchedSearchOptions options{9, 5, 500, 0.7f};
  const Decoded together = Decode(Stream(), fst, options, scores);
  options.initial_links = 4096;
  for (const int32 chunk_frames : {1, 17}) {
    const Decoded chunked =
        Decode(stream(), fst, options, scores, chunk_frames);
    for (size_t i = 0; i < scores.size(); ++i)
      EXPECT_EQ(Listing(chunked.lattices[i]), Listing(together.lattices[i]));
  }
  EXPECT_EQ(Listing(Decode(stream(), fst, options, {scores[3]}).lattices[0]),
            Listing(together.lattices[3]));
}

TEST_P(BatchedSearchTest, MemoryFollowsTheLatticeAndNotTheSearch) {
  Rng rng(3);
  const Decoded decoded =
      Decode(stream(), RandomGraph(300, &rng), {20, 1, 10000, 1, 1024, 1},
             {RandomScores(3000, &rng)}, 50);
  // Hundreds of links in each frame would take over 20 MB.
  EXPECT_LT(decoded.most_bytes, 1u << 20);
  EXPECT_GE(decoded.lattices[0].arcs.size(), 3000u);
}

TEST_P(BatchedSearchTest, OnlyTheWideChannelGrowsAndStatesNameTheGraphs) {
  Rng rng(5);
  const FlatFst fst = RandomGraph(20000, &rng);
  const SearchGraph graph(stream(), fst, PdfsOfTransitions());
  BatchedSearch search(stream(), graph, {40, 5, 100000, 1, 0, 1 << 12, 1});
  const DeviceMatrix scores(stream(), RandomScores(14, &rng), "test");
  std::vector<SearchChannel> channels(3);
  for (int32 i = 0; i < 3; ++i) {
    const BatchedSearch::Chunk chunk{
        &channels[i], scores.View().RowRange(0, i == 1 ? 14 : 1), true};
    search.AdvanceAndWait({&chunk, 1});
  }
  EXPECT_GT(channels[1].DeviceBytes(), 4 * channels[0].DeviceBytes());
  EXPECT_EQ(channels[2].DeviceBytes(), channels[0].DeviceBytes());

  std::vector<std::vector<uint32>> states;
  const std::vector<RawLattice> lattices =
      search.LatticesToHost(channels, &states);
  const SearchGraphView &view = graph.ViewToHost();
  for (int32 i = 0; i < 3; ++i) {
    for (const RawLattice::Arc &arc : lattices[i].arcs) {
      // Each arc's word is its own.
      uint32 found = view.states[states[i][arc.from]].first_arc;
      while (view.words[found] != arc.word)
        ASSERT_LT(++found, view.states[states[i][arc.from] + 1].first_arc);
      ASSERT_EQ(view.arcs[found].nextstate, states[i][arc.to]);
    }
  }
}

TEST_P(BatchedSearchTest, FailedChannelsHarmNoOthers) {
  Rng rng(4);
  const FlatFst fst = RandomGraph(50, &rng);
  std::vector<Matrix<float>> scores(4, RandomScores(30, &rng));
  for (int32 pdf = 0; pdf < kNumPdfs; ++pdf) {
    scores[0](7, pdf) = NAN;
    scores[1](7, pdf) = kInfiniteCost;
    scores[2](7, pdf) = -kInfiniteCost;
  }
  const BatchedSearchOptions options{10, 4, 10000, 1};
  const Decoded decoded = Decode(stream(), fst, options, scores, 10);
  EXPECT_EQ(decoded.statuses,
            (std::vector{Status::kBadScore, Status::kBadScore, Status::kNoPath,
                         Status::kFinished}));
  EXPECT_EQ(decoded.lattices[0].num_states, 0);
  EXPECT_EQ(FactsOf(decoded.lattices[3], fst),
            ReferenceSearch(fst, options, scores[3]).PrunedArcs());
}

TEST_P(BatchedSearchTest, RefusesWhatDoesNotFit) {
  FlatFst fst;
  KALDI_EXPECT_ERROR(Decode(stream(), fst, {}, {}), "graph is empty");
  fst.start = fst.AddState(0);
  fst.AddArcToLastState({kNumPdfs + 1, 0, 0, 0});
  KALDI_EXPECT_ERROR(Decode(stream(), fst, {}, {}), "transition id 21");
  fst.arcs[0].ilabel = 0;
  KALDI_EXPECT_ERROR(Decode(stream(), fst, {}, {}), "cycle");
  fst.arcs[0].ilabel = 1;
  KALDI_EXPECT_ERROR(Decode(stream(), fst, {}, {Matrix<float>(2, 3)}),
                     "3 columns");
  KALDI_EXPECT_ERROR(Decode(stream(), fst, {NAN}, {}), "--beam");
}

KALDI_TEST_ON_EACH_DEVICE(BatchedSearchTest);

}  // namespace

}  // namespace cortado
}  // namespace kaldi
