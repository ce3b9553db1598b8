#include "cudapipeline/lookahead-search.h"

#include <algorithm>
#include <map>

#include "cudamatrix/device-matrix.h"
#include "decoder/lattice-faster-decoder.h"
#include "decoder/lazy-graph.h"

namespace kaldi {
inline namespace cortado {

struct LazyGraphPool::Entry {
  Entry(const LookaheadFst &fst, const TransitionModel &model)
      : graph(fst, model) {}

  // Held around every call of a decoder on the graph.
  std::mutex mutex;
  LazyGraph graph;
  std::atomic<size_t> bytes{0};
};

LazyGraphPool::LazyGraphPool(LookaheadFst fst, const TransitionModel &model,
                             int32 size, size_t most_bytes_each)
    : fst_(std::move(fst)),
      model_(model),
      most_bytes_each_(most_bytes_each),
      entries_(size) {
  Take();
}

std::shared_ptr<LazyGraphPool::Entry> LazyGraphPool::Take() {
  const std::lock_guard<std::mutex> lock(mutex_);
  // An idle entry, which only the pool holds, comes before an absent one.
  const auto load = [](const std::shared_ptr<Entry> &entry) {
    return std::pair(entry ? entry.use_count() - 1 : 0, !entry);
  };
  std::shared_ptr<Entry> &entry = *std::min_element(
      entries_.begin(), entries_.end(),
      [&](const auto &a, const auto &b) { return load(a) < load(b); });
  if (!entry || entry->bytes > most_bytes_each_)
    entry = std::make_shared<Entry>(fst_, model_);
  return entry;
}

LookaheadGraph::LookaheadGraph(const LookaheadFst &fst,
                               const TransitionModel &model,
                               const OnlinePipelineConfig &config)
    : pool(std::make_shared<LazyGraphPool>(
          fst, model, config.num_worker_threads, config.lookahead_cache_bytes)),
      threads(config.num_worker_threads - 1) {}

namespace {

struct LookaheadChannel final : ChannelSearch::Channel {
  LookaheadChannel(std::shared_ptr<LazyGraphPool> pool, size_t budget_bytes)
      : usual_graphs(std::move(pool)), most_bytes(budget_bytes) {}

  void Begin(const StreamSettings &settings) override {
    Restart();
    graph = (settings.graphs ? settings.graphs : usual_graphs)->Take();
    boosts = settings.boosts;
  }
  void Restart() override {
    decoder.reset();
    graph.reset();
    path = {};
    failure = {};
  }
  ChannelSearch::Failure GetFailure() const override { return failure; }
  int64 NumFramesDecoded() const override {
    return decoder ? decoder->NumFramesDecoded() : 0;
  }
  RunningBestPath &BestPath() override { return path; }
  bool IsFull() const override {
    return decoder && decoder->HistoryBytes() > most_bytes;
  }

  const std::shared_ptr<LazyGraphPool> usual_graphs;
  const size_t most_bytes;
  std::shared_ptr<LazyGraphPool::Entry> graph;
  std::shared_ptr<const WordBoosts> boosts;
  std::optional<LatticeFasterDecoder> decoder;
  RunningBestPath path;
  ChannelSearch::Failure failure;
};

LatticeFasterDecoderConfig DecoderConfig(const StreamingSearchConfig &search) {
  LatticeFasterDecoderConfig config;
  config.beam = search.default_beam;
  config.lattice_beam = search.lattice_beam;
  config.max_active = search.max_active;
  config.min_active = std::min(search.widen_beam_below, search.max_active);
  return config;
}

bool HasPath(const LatticeFasterDecoder &decoder) {
  bool has_arc = false;
  decoder.TraceArcsBack(false, [&](uint32, int32, int32) {
    has_arc = true;
    return false;
  });
  return has_arc;
}

// The frames since the last pruning have all their links, which the budget is
// not meant for.
size_t MostHistoryBytes(const StreamingSearchConfig &search) {
  constexpr size_t kUnprunedBytesOfAToken = 4096;
  return search.budget.host_bytes + kUnprunedBytesOfAToken * search.max_active;
}

class LookaheadSearch final : public ChannelSearch {
 public:
  LookaheadSearch(const Stream &stream, LookaheadGraph *graph,
                  const OnlinePipelineConfig &config,
                  std::vector<bool> is_silence)
      : stream_(stream),
        graph_(*graph),
        config_(DecoderConfig(config.decoder_opts)),
        acoustic_scale_(config.compute_opts.acoustic_scale),
        most_history_bytes_(MostHistoryBytes(config.decoder_opts)),
        is_silence_(std::move(is_silence)) {}

  size_t ChannelBytes() const override { return 0; }
  std::unique_ptr<Channel> NewChannel(char * /*memory*/) const override {
    return std::make_unique<LookaheadChannel>(graph_.pool, most_history_bytes_);
  }

  void AdvanceAndWait(Span<const Chunk> chunks) override {
    std::vector<Channel *> channels;
    std::vector<Matrix<float>> scores;
    for (const Chunk &chunk : chunks) {
      channels.push_back(chunk.channel);
      scores.push_back(ToHost(stream_, chunk.scores));
    }
    ForEach(channels, [&](size_t i, LookaheadChannel *channel) {
      try {
        channel->decoder->AdvanceDecoding(scores[i], acoustic_scale_);
        if (!HasPath(*channel->decoder))
          channel->failure = FailureOf(SearchChannel::Status::kNoPath);
      } catch (const KaldiFatalError &error) {
        channel->failure = {error.what()};
      }
    });
  }

  void TraceAndWait(Span<Channel *const> channels, bool uses_finals) override {
    ForEach(channels, [&](size_t /*i*/, LookaheadChannel *channel) {
      const LatticeFasterDecoder &decoder = *channel->decoder;
      channel->path.Update(decoder.NumFramesDecoded(),
                           decoder.FinalRelativeCost(), is_silence_,
                           [&](const RunningBestPath::ArcVisitor &visit) {
                             decoder.TraceArcsBack(uses_finals, visit);
                           });
    });
  }

  std::vector<SearchedSegment> EndAndWait(Span<const Ending> endings) override {
    std::vector<Channel *> channels;
    for (const Ending &ending : endings) channels.push_back(ending.channel);
    std::vector<SearchedSegment> segments(endings.size);
    ForEach(channels, [&](size_t i, LookaheadChannel *channel) {
      segments[i].was_cut = channel->IsFull();
      if (!endings[i].wants_lattice) return;
      LatticeFasterDecoder &decoder = *channel->decoder;
      decoder.FinalizeDecoding();
      RawLattice raw;
      decoder.GetRawLattice(&raw);
      segments[i].lattice =
          [raw = std::move(raw),
           reached = decoder.ReachedFinal()](bool *reached_final) mutable {
            *reached_final = reached;
            return std::move(raw);
          };
    });
    for (Channel *channel : channels) channel->Restart();
    return segments;
  }

 private:
  // Calls work(its place, channel) with the channel's graph locked and its
  // decoder made. Each graph's channels go to one thread.
  void ForEach(Span<Channel *const> channels,
               const std::function<void(size_t, LookaheadChannel *)> &work) {
    const auto own = [&](size_t i) {
      return static_cast<LookaheadChannel *>(channels[i]);
    };
    std::map<LazyGraphPool::Entry *, std::vector<size_t>> places;
    for (size_t i = 0; i < channels.size; ++i)
      places[own(i)->graph.get()].push_back(i);
    const std::vector<decltype(places)::value_type> groups(places.begin(),
                                                           places.end());
    graph_.threads.ParallelFor(groups.size(), [&](size_t group) {
      LazyGraphPool::Entry &entry = *groups[group].first;
      const std::lock_guard<std::mutex> lock(entry.mutex);
      for (const size_t i : groups[group].second) {
        LookaheadChannel *channel = own(i);
        if (!channel->decoder) {
          channel->decoder.emplace(&entry.graph, config_);
          if (channel->boosts)
            channel->decoder->SetBoosts(channel->boosts->View());
          channel->decoder->InitDecoding();
        }
        work(i, channel);
      }
      entry.bytes = entry.graph.Bytes();
    });
  }

  const Stream &stream_;
  LookaheadGraph &graph_;
  const LatticeFasterDecoderConfig config_;
  const float acoustic_scale_;
  const size_t most_history_bytes_;
  const std::vector<bool> is_silence_;
};

}  // namespace

std::unique_ptr<ChannelSearch> NewLookaheadSearch(
    const Stream &stream, LookaheadGraph *graph,
    const OnlinePipelineConfig &config, std::vector<bool> is_silence) {
  return std::make_unique<LookaheadSearch>(stream, graph, config,
                                           std::move(is_silence));
}

}  // namespace cortado
}  // namespace kaldi
