#include "cudadecoder/streaming-search.h"

#include <algorithm>

#include "cudamatrix/device-matrix.h"
#include "lat/lattice-algorithms.h"
#include "lat/lattice-paths.h"
#include "testing/expect-error.h"
#include "testing/on-each-device.h"
#include "testing/search-samples.h"

namespace kaldi {
inline namespace cortado {

namespace {

std::vector<int32> BestWords(const RawLattice &raw) {
  FlatLattice lattice = ToFlatLattice(raw);
  TopSortAndTrim(&lattice);
  return SummarizePath(BestPath(lattice)).words;
}

class StreamingSearchTest : public OnEachDevice {
 protected:
  RawLattice WholeLattice(const SearchGraph &graph,
                          const BatchedSearchOptions &options,
                          MatrixView<const float> scores) {
    BatchedSearch search(stream(), graph, options);
    SearchChannel channel;
    const BatchedSearch::Chunk all{&channel, scores, true};
    search.AdvanceAndWait({&all, 1});
    return search.LatticesToHost({&channel, 1})[0];
  }

  static void Advance(MatrixView<const float> scores, StreamingSearch *search,
                      StreamingChannel *channel) {
    const StreamingSearch::Chunk chunk{channel, scores};
    search->AdvanceAndWait({&chunk, 1});
  }

  static const RunningBestPath &Trace(bool uses_finals, StreamingSearch *search,
                                      StreamingChannel *channel) {
    const StreamingSearch::TraceRequest request{channel, uses_finals};
    search->TraceAndWait({&request, 1});
    return channel->BestPath();
  }

  static RawLattice LatticeSoFar(bool uses_finals, StreamingSearch *search,
                                 StreamingChannel *channel) {
    return search
        ->HistoriesToHost({&channel, 1}, StreamingSearch::kKeepChannels)[0]
        .Finish(uses_finals);
  }
};

TEST_P(StreamingSearchTest, LosesNothingWhateverTheChunksAndTheDevicesBudget) {
  for (uint64 seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    Rng rng(seed);
    const SearchGraph graph(stream(), RandomGraph(rng.Int(1, 400), &rng),
                            PdfsOfTransitions());
    const BatchedSearchOptions options{RandomCost(2, 12, &rng),
                                       RandomCost(1, 7, &rng),
                                       seed % 3 ? 10000 : 40,
                                       0.7f,
                                       64,
                                       1 << rng.Int(0, 14)};
    StreamingSearch search(stream(), graph, options,
                           {int64{1} << rng.Int(10, 20), 1 << 30});
    const DeviceMatrix scores(stream(), RandomScores(300, &rng), "test");
    const std::vector<int32> lengths = {0, rng.Int(1, 40), 300};
    std::vector<StreamingChannel> channels(lengths.size());
    for (int32 first = 0, count = 0; first < scores.NumRows(); first += count) {
      count = rng.Int(0, 1 << rng.Int(1, 7));
      std::vector<StreamingSearch::Chunk> chunks;
      for (size_t i = 0; i < lengths.size(); ++i)
        if (first < lengths[i])
          chunks.push_back(
              {&channels[i], scores.View().RowRange(
                                 first, std::min(count, lengths[i] - first))});
      search.AdvanceAndWait(chunks);
    }
    for (size_t i = 0; i < lengths.size(); ++i) {
      EXPECT_EQ(channels[i].NumFramesDecoded(), lengths[i]);
      ASSERT_EQ(Listing(LatticeSoFar(true, &search, &channels[i])),
                Listing(WholeLattice(graph, options,
                                     scores.View().RowRange(0, lengths[i]))));
    }
  }
}

TEST_P(StreamingSearchTest, BoostsActAsChangedWeightsInOneChannel) {
  for (uint64 seed = 0; seed < 8; ++seed) {
    SCOPED_TRACE(seed);
    Rng rng(seed);
    const FlatFst fst = RandomGraph(300, &rng);
    FlatFst changed = fst;
    std::vector<std::pair<int32, float>> boosts;
    for (FlatArc &arc : changed.arcs) {
      if (arc.olabel == 0 || !rng.WithProbability(0.2f)) continue;
      boosts.emplace_back(arc.olabel, RandomCost(-2, 4, &rng));
      arc.weight -= boosts.back().second;
    }
    const SearchGraph graph(stream(), fst, PdfsOfTransitions()),
        reference(stream(), changed, PdfsOfTransitions());
    // With little room, some chunks are searched again, or on the host.
    const BatchedSearchOptions options{8, 4, 10000, 1, 64, 1 << (2 * seed)};
    StreamingSearch search(stream(), graph, options, {});
    const DeviceMatrix scores(stream(), RandomScores(100, &rng), "test");
    StreamingChannel boosted, plain;
    boosted.SetBoosts(std::make_shared<WordBoosts>(boosts));
    const std::vector<StreamingSearch::Chunk> chunks = {{&boosted, scores},
                                                        {&plain, scores}};
    search.AdvanceAndWait(chunks);
    ASSERT_EQ(Listing(LatticeSoFar(true, &search, &boosted)),
              Listing(WholeLattice(reference, options, scores)));
    ASSERT_EQ(Listing(LatticeSoFar(true, &search, &plain)),
              Listing(WholeLattice(graph, options, scores)));
  }
}

TEST_P(StreamingSearchTest, TheRunningPathIsTheLatticesBest) {
  Rng rng(1);
  const SearchGraph graph(stream(), RandomGraph(200, &rng),
                          PdfsOfTransitions());
  std::vector<bool> is_silence(kNumSamplePdfs + 1, true);
  is_silence[3] = is_silence[4] = is_silence[5] = false;
  StreamingSearch search(stream(), graph, {12, 3, 10000, 1}, {1 << 12},
                         is_silence);
  StreamingChannel channel;
  std::vector<int32> before;
  for (int32 step = 0; step < 60; ++step) {
    Advance(DeviceMatrix(stream(), UntiedScores(rng.Int(0, 20), &rng), "test"),
            &search, &channel);
    if (step % 7 == 3) continue;
    const bool uses_finals = step % 2 == 1;
    const RunningBestPath &path = Trace(uses_finals, &search, &channel);
    ASSERT_EQ(path.Words(),
              BestWords(LatticeSoFar(uses_finals, &search, &channel)));
    ASSERT_EQ(path.NumFrames(), channel.NumFramesDecoded());
    int64 silence = 0;
    while (silence < path.NumFrames() &&
           is_silence[path.TransitionId(path.NumFrames() - 1 - silence)])
      ++silence;
    EXPECT_EQ(path.TrailingSilenceFrames(), silence);
    const size_t unchanged = channel.BestPath().TakeNumUnchangedWords();
    ASSERT_LE(unchanged, before.size());
    EXPECT_TRUE(std::equal(before.begin(), before.begin() + unchanged,
                           path.Words().begin()));
    EXPECT_GT(unchanged + 100, before.size());
    before = path.Words();
  }
}

TEST_P(StreamingSearchTest, KeepsToItsBudgetsAndToTheBestPath) {
  Rng rng(2);
  const SearchGraph graph(stream(), RandomGraph(300, &rng),
                          PdfsOfTransitions());
  const BatchedSearchOptions options{14, 8, 10000, 1};
  const ChannelBudget budget{1 << 15, 1 << 18};
  StreamingSearch search(stream(), graph, options, budget);
  const DeviceMatrix scores(stream(), UntiedScores(3000, &rng), "test");
  StreamingChannel channel;
  for (int32 first = 0; first < scores.NumRows(); first += 20) {
    Advance(scores.View().RowRange(first, 20), &search, &channel);
    ASSERT_LE(channel.DeviceBytes(), budget.BlockBytes());
    ASSERT_LE(channel.History().Bytes(),
              static_cast<size_t>(budget.host_bytes));
  }
  EXPECT_GT(channel.History().NumNarrowings(), 0);
  EXPECT_FALSE(channel.History().IsFull());
  const std::vector<int32> expected =
      BestWords(WholeLattice(graph, options, scores));
  EXPECT_EQ(BestWords(LatticeSoFar(true, &search, &channel)), expected);
  EXPECT_EQ(Trace(true, &search, &channel).Words(), expected);

  for (int32 pass = 0; pass < 3; ++pass) Advance(scores, &search, &channel);
  EXPECT_TRUE(channel.History().IsFull());
  EXPECT_EQ(channel.History().LatticeBeam(), 0);
}

// One channel's scores are flat for a while, so that nearly every state is
// active: more than its block holds, and more than the whole workspace.
TEST_P(StreamingSearchTest, AWideSearchTakesNothingFromOthersAndLosesNothing) {
  Rng rng(3);
  const SearchGraph graph(stream(), RandomGraph(9000, &rng),
                          PdfsOfTransitions());
  const BatchedSearchOptions options{16, 2, 100000, 8, 0, 1 << 13, 1};
  Matrix<float> noisy = UntiedScores(60, &rng);
  for (int32 t = 10; t < 30; ++t)
    for (float &score : noisy.Row(t)) score /= 256;
  const DeviceMatrix scores[] = {{stream(), noisy, "test"},
                                 {stream(), UntiedScores(60, &rng), "test"}};
  for (const int32 num_chunks : {2, 64}) {
    SCOPED_TRACE(num_chunks);
    StreamingSearch search(stream(), graph, options, {1 << 14});
    search.ReserveWorkspace(num_chunks);
    StreamingChannel channels[2];
    bool left_the_device = false;
    for (int32 first = 0; first < 60; first += 10) {
      search.AdvanceAndWait(std::vector<StreamingSearch::Chunk>{
          {&channels[0], scores[0].View().RowRange(first, 10)},
          {&channels[1], scores[1].View().RowRange(first, 10)}});
      left_the_device |= channels[0].DeviceBytes() == 0;
      ASSERT_EQ(Trace(false, &search, &channels[0]).Words(),
                BestWords(LatticeSoFar(false, &search, &channels[0])));
    }
    EXPECT_TRUE(left_the_device);
    EXPECT_GT(channels[0].DeviceBytes(), 0u);
    for (int32 i = 0; i < 2; ++i)
      EXPECT_EQ(Listing(LatticeSoFar(true, &search, &channels[i])),
                Listing(WholeLattice(graph, options, scores[i])));
  }
}

KALDI_TEST_ON_EACH_DEVICE(StreamingSearchTest);

}  // namespace

}  // namespace cortado
}  // namespace kaldi
