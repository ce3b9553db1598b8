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

struct BatchedSearch::State {
  State(const Stream &search_stream, const SearchGraph &search_graph,
        const BatchedSearchOptions &search_options)
      : stream(search_stream),
        graph(search_graph),
        runner(search_stream, search_graph, search_options) {}

  // Fills each lattice with as many of `arcs` as its channel has links.
  void ArcsToHost(Span<const RawLattice::Arc> arcs,
                  const std::vector<size_t> &counts,
                  std::vector<RawLattice> *lattices) {
    constexpr size_t kStagedArcs = 1 << 18;
    staged_arcs.Reserve(stream.Kind(), kStagedArcs);
    size_t lattice = 0;
    for (size_t first = 0; first < arcs.size; first += kStagedArcs) {
      const size_t count = std::min(kStagedArcs, arcs.size - first);
      stream.Download(staged_arcs.Data(), arcs.data + first,
                      count * sizeof(RawLattice::Arc));
      runner.Wait();
      const RawLattice::Arc *next = staged_arcs.Data(), *end = next + count;
      while (next != end) {
        std::vector<RawLattice::Arc> &to = (*lattices)[lattice].arcs;
        const size_t taken =
            std::min<size_t>(counts[lattice] - to.size(), end - next);
        to.reserve(counts[lattice]);
        to.insert(to.end(), next, next + taken);
        next += taken;
        if (to.size() == counts[lattice]) ++lattice;
      }
    }
  }

  const Stream &stream;
  const SearchGraph &graph;
  search::TaskRunner runner;
  PinnedBuffer<RawLattice::Arc> staged_arcs;
};

BatchedSearch::BatchedSearch(const Stream &stream, const SearchGraph &graph,
                             const BatchedSearchOptions &options)
    : state_(std::make_unique<State>(stream, graph, options)) {}

BatchedSearch::~BatchedSearch() = default;

void BatchedSearch::AdvanceAndWait(Span<const Chunk> chunks) {
  std::vector<search::TaskRunner::Job> jobs;
  for (const Chunk &chunk : chunks)
    jobs.push_back({chunk.channel->state_.get(), chunk.scores, chunk.is_last});
  state_->runner.RunAndWait(jobs);
}

std::vector<RawLattice> BatchedSearch::LatticesToHost(
    Span<const SearchChannel> channels) {
  const Stream &stream = state_->stream;
  std::vector<size_t> counts;
  size_t total = 0;
  for (const SearchChannel &channel : channels) {
    const search::Progress &progress = channel.state_->progress;
    counts.push_back(progress.finished ? progress.num_links : 0);
    total += counts.back();
  }
  std::vector<RawLattice> lattices(channels.size);
  if (total == 0) return lattices;

  const DeviceBuffer<RawLattice::Arc> arcs(stream, total, "lattice arcs");
  std::vector<search::Export> exports;
  RawLattice::Arc *next = arcs.Data();
  for (size_t i = 0; i < channels.size; next += counts[i++]) {
    const SearchChannel::State &channel = *channels[i].state_;
    const search::Memory memory = channel.View();
    if (counts[i] > 0)
      exports.push_back({memory.frames, memory.heads, memory.tails,
                         channel.progress.num_frames,
                         channel.progress.num_links,
                         channel.progress.reached_final, next});
  }
  const DeviceBuffer<search::Export> device_exports(stream, exports,
                                                    "search tasks");
  search::ExportArcs(
      stream, state_->graph.View(), device_exports.View(),
      static_cast<uint32>(*std::max_element(counts.begin(), counts.end())));
  state_->ArcsToHost(arcs.View(), counts, &lattices);

  std::vector<int32> numbers;
  for (size_t i = 0; i < channels.size; ++i)
    if (counts[i] > 0)
      search::NumberStates(channels[i].state_->progress, &numbers,
                           &lattices[i]);
  return lattices;
}

}  // namespace cortado
}  // namespace kaldi
