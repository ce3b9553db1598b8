#include "cudadecoder/batched-search.h"

#include <algorithm>

#include <cmath>

#include "cudadecoder/search-kernels.h"
#include "cudadecoder/task-runner.h"

namespace kaldi {
inline namespace cortado {

void BatchedSearchOptions::Register(OptionsItf *options) {
  RegisterLimits(options, &beam);
  RegisterSearchScale(options, &acoustic_scale);
}

void RegisterSearchScale(OptionsItf *options, float *acoustic_scale) {
  options->Register("acoustic-scale", acoustic_scale,
                    "Weight of the network's scores; chain models need 1.0. "
                    "Lattices keep this scale");
}

void BatchedSearchOptions::RegisterLimits(OptionsItf *options,
                                          float *beam_target) {
  options->Register(
      "beam", beam_target,
      "Drop paths that are this much worse than the best; wider is "
      "slower and more accurate");
  options->Register(
      "lattice-beam", &lattice_beam,
      "Keep paths in the lattice up to this much worse than the best");
  options->Register(
      "max-active", &max_active,
      "The most graph states that go on from one frame to the next");
  options->Register(
      "widen-beam-below", &widen_beam_below,
      "With fewer active states than this the beam grows, by up to half, which "
      "avoids search errors at little cost; 0 keeps it fixed");
  for (const char *name : {"main-q-capacity", "aux-q-capacity"})
    options->RegisterIgnored(name, -1);
  options->RegisterIgnored("ntokens-pre-allocated", 1000000);
}

void BatchedSearchOptions::Check() const {
  if (!(beam > 0))
    KALDI_ERR << "--beam is " << beam << "; give a value above 0.";
  if (!(lattice_beam > 0))
    KALDI_ERR << "--lattice-beam is " << lattice_beam
              << "; give a value above 0.";
  if (widen_beam_below < 0)
    KALDI_ERR << "--widen-beam-below is " << widen_beam_below
              << "; give at least 0.";
  if (max_active < 1)
    KALDI_ERR << "--max-active is " << max_active << "; give at least 1.";
  if (!(acoustic_scale > 0 && std::isfinite(acoustic_scale)))
    KALDI_ERR << "--acoustic-scale is " << acoustic_scale
              << "; give a value above 0.";
  KALDI_ASSERT(initial_links > 0 && initial_tokens > 0);
}

struct SearchChannel::State : search::ChannelMemory {};

SearchChannel::SearchChannel() : state_(std::make_unique<State>()) {}
SearchChannel::SearchChannel(SearchChannel &&) noexcept = default;
SearchChannel &SearchChannel::operator=(SearchChannel &&) noexcept = default;
SearchChannel::~SearchChannel() = default;

SearchChannel::Status SearchChannel::GetStatus() const {
  return search::StatusOf(state_->progress);
}

int64 SearchChannel::NumFramesDecoded() const {
  const search::Progress &progress = state_->progress;
  return std::max<int64>(0, int64{progress.num_frames} - 1 - progress.finished);
}

bool SearchChannel::ReachedFinal() const {
  return state_->progress.reached_final;
}

size_t SearchChannel::DeviceBytes() const { return state_->Bytes(); }

namespace {

// Lattices in device memory, one after another.
struct ExportedLattices {
  // No links stand for no lattice.
  std::vector<search::Progress> channels;
  DeviceBuffer<RawLattice::Arc> arcs;
  DeviceBuffer<uint32> graph_states;
  Event written;
};

}  // namespace

struct BatchedSearch::State {
  State(const Stream &search_stream, const SearchGraph &search_graph,
        const BatchedSearchOptions &search_options)
      : stream(search_stream),
        graph(search_graph),
        runner(search_stream, search_graph, search_options),
        downloads(search_stream.Kind()) {}

  // Gives each lattice as many arcs as its channel has links.
  void ArcsToHost(const ExportedLattices &exported,
                  std::vector<RawLattice> *lattices) {
    constexpr size_t kStagedArcs = 1 << 18;
    staged_arcs.Reserve(stream.Kind(), kStagedArcs);
    const Span<const RawLattice::Arc> arcs = exported.arcs.View();
    size_t lattice = 0;
    for (size_t first = 0; first < arcs.size; first += kStagedArcs) {
      const size_t count = std::min(kStagedArcs, arcs.size - first);
      downloads.Download(staged_arcs.Data(), arcs.data + first,
                         count * sizeof(RawLattice::Arc));
      search::SleepUntilDone(downloads, &downloaded);
      const RawLattice::Arc *next = staged_arcs.Data(), *end = next + count;
      while (next != end) {
        std::vector<RawLattice::Arc> &to = (*lattices)[lattice].arcs;
        const size_t wanted = exported.channels[lattice].num_links,
                     taken = std::min<size_t>(wanted - to.size(), end - next);
        to.reserve(wanted);
        to.insert(to.end(), next, next + taken);
        next += taken;
        if (to.size() == wanted) ++lattice;
      }
    }
  }

  std::vector<RawLattice> ToHost(
      const ExportedLattices &exported,
      std::vector<std::vector<uint32>> *graph_states) {
    std::vector<RawLattice> lattices(exported.channels.size());
    if (graph_states) graph_states->assign(lattices.size(), {});
    downloads.RunAfter(exported.written);
    ArcsToHost(exported, &lattices);
    std::vector<uint32> states(exported.graph_states.Size());
    downloads.CopyToHost(states.data(), exported.graph_states.Data(),
                         states.size() * sizeof(uint32));
    auto next_state = states.begin();
    std::vector<int32> numbers;
    for (size_t i = 0; i < lattices.size(); ++i) {
      if (lattices[i].arcs.empty()) continue;
      search::NumberStates(exported.channels[i], &numbers, &lattices[i]);
      if (!graph_states || states.empty()) continue;
      std::vector<uint32> &own = (*graph_states)[i];
      own.resize(lattices[i].num_states);
      for (const int32 number : numbers) {
        if (number != kNoState) own[number] = *next_state;
        ++next_state;
      }
      own[lattices[i].start] = graph.View().start;
    }
    return lattices;
  }

  const Stream &stream;
  const SearchGraph &graph;
  search::TaskRunner runner;
  // These three are ToHost()'s.
  const Stream downloads;
  PinnedBuffer<RawLattice::Arc> staged_arcs;
  Event downloaded;
};

BatchedSearch::BatchedSearch(const Stream &stream, const SearchGraph &graph,
                             const BatchedSearchOptions &options)
    : state_(std::make_unique<State>(stream, graph, options)) {}

BatchedSearch::~BatchedSearch() = default;

void BatchedSearch::AdvanceAndWait(Span<const Chunk> chunks) {
  std::vector<search::TaskRunner::Job> jobs;
  for (const Chunk &chunk : chunks)
    jobs.push_back({chunk.channel->state_.get(), chunk.scores, chunk.is_last,
                    chunk.ignores_finals});
  state_->runner.RunAndWait(jobs);
}

std::vector<RawLattice> BatchedSearch::LatticesToHost(
    Span<const SearchChannel> channels,
    std::vector<std::vector<uint32>> *graph_states) {
  return ExportLattices(channels, graph_states != nullptr)(graph_states);
}

BatchedSearch::Fetch BatchedSearch::ExportLattices(
    Span<const SearchChannel> channels, bool with_graph_states) {
  const Stream &stream = state_->stream;
  auto exported = std::make_shared<ExportedLattices>();
  size_t num_arcs = 0, num_states = 0;
  uint32 most_links = 0;
  for (const SearchChannel &channel : channels) {
    const search::Progress &progress = exported->channels.emplace_back(
        channel.state_->progress.finished ? channel.state_->progress
                                          : search::Progress{});
    num_arcs += progress.num_links;
    num_states += with_graph_states ? progress.num_lattice_states : 0;
    most_links = std::max(most_links, progress.num_links);
  }
  exported->arcs = {stream, num_arcs, "lattice arcs"};
  exported->graph_states = {stream, num_states, "lattice arcs"};
  exported->graph_states.SetZero();
  std::vector<search::Export> exports;
  RawLattice::Arc *next_arc = exported->arcs.Data();
  uint32 *next_state = exported->graph_states.Data();
  for (size_t i = 0; i < channels.size; ++i) {
    const search::Progress &progress = exported->channels[i];
    if (progress.num_links == 0) continue;
    const search::Memory memory = channels[i].state_->View();
    exports.push_back({memory.frames, memory.heads, memory.tails,
                       progress.num_frames, progress.num_links,
                       progress.reached_final, next_arc, next_state});
    next_arc += progress.num_links;
    if (next_state) next_state += progress.num_lattice_states;
  }
  search::ExportArcs(
      stream, state_->graph.View(),
      DeviceBuffer<search::Export>(stream, exports, "search tasks").View(),
      most_links);
  exported->written.Record(stream);
  return [state = state_.get(),
          exported](std::vector<std::vector<uint32>> *graph_states) mutable {
    return state->ToHost(*std::exchange(exported, {}), graph_states);
  };
}

}  // namespace cortado
}  // namespace kaldi
