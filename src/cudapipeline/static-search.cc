#include "cudapipeline/static-search.h"

namespace kaldi {
inline namespace cortado {

namespace {

struct StaticChannel final : ChannelSearch::Channel {
  explicit StaticChannel(char *memory) : search(memory) {}

  void Begin(const StreamSettings &settings) override {
    KALDI_ASSERT(!settings.graphs);
    search.SetBoosts(settings.boosts);
  }
  void Restart() override { search.Restart(); }
  ChannelSearch::Failure GetFailure() const override {
    return ChannelSearch::FailureOf(search.GetStatus());
  }
  int64 NumFramesDecoded() const override { return search.NumFramesDecoded(); }
  RunningBestPath &BestPath() override { return search.BestPath(); }
  bool IsFull() const override { return search.History().IsFull(); }

  StreamingChannel search;
};

StreamingChannel *Own(ChannelSearch::Channel *channel) {
  return &static_cast<StaticChannel *>(channel)->search;
}

class StaticSearch final : public ChannelSearch {
 public:
  StaticSearch(const Stream &stream, const SearchGraph &graph,
               const BatchedSearchOptions &options, const ChannelBudget &budget,
               std::vector<bool> is_silence, int32 num_chunks)
      : channel_bytes_(RoundUpToMultiple<size_t>(budget.BlockBytes(), 256)),
        search_(stream, graph, options, budget, std::move(is_silence)) {
    search_.ReserveWorkspace(num_chunks);
  }

  size_t ChannelBytes() const override { return channel_bytes_; }
  std::unique_ptr<Channel> NewChannel(char *memory) const override {
    return std::make_unique<StaticChannel>(memory);
  }

  void AdvanceAndWait(Span<const Chunk> chunks) override {
    std::vector<StreamingSearch::Chunk> own;
    for (const Chunk &chunk : chunks)
      own.push_back({Own(chunk.channel), chunk.scores});
    search_.AdvanceAndWait(own);
  }

  void TraceAndWait(Span<Channel *const> channels, bool uses_finals) override {
    std::vector<StreamingSearch::TraceRequest> requests;
    for (Channel *channel : channels)
      requests.push_back({Own(channel), uses_finals});
    search_.TraceAndWait(requests);
  }

  std::vector<SearchedSegment> EndAndWait(Span<const Ending> endings) override {
    std::vector<SearchedSegment> segments;
    std::vector<StreamingChannel *> wanted;
    for (const Ending &ending : endings) {
      const LinkHistory &history = Own(ending.channel)->History();
      segments.push_back({history.NumNarrowings(), history.LatticeBeam(),
                          history.IsFull(), nullptr});
      if (ending.wants_lattice) wanted.push_back(Own(ending.channel));
    }
    std::vector<LinkHistory> histories =
        search_.HistoriesToHost(wanted, StreamingSearch::kReleaseChannels);
    for (size_t i = 0, next = 0; i < endings.size; ++i) {
      endings[i].channel->Restart();
      if (!endings[i].wants_lattice) continue;
      segments[i].lattice = [history = std::move(histories[next++])](
                                bool *reached_final) mutable {
        return history.Finish(true, reached_final);
      };
    }
    return segments;
  }

 private:
  const size_t channel_bytes_;
  StreamingSearch search_;
};

}  // namespace

std::unique_ptr<ChannelSearch> NewStaticSearch(
    const Stream &stream, const SearchGraph &graph,
    const BatchedSearchOptions &options, const ChannelBudget &budget,
    std::vector<bool> is_silence, int32 num_chunks) {
  return std::make_unique<StaticSearch>(stream, graph, options, budget,
                                        std::move(is_silence), num_chunks);
}

}  // namespace cortado
}  // namespace kaldi
