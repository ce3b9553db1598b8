#include "cudadecoder/batched-search.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "cudadecoder/search-kernels.h"

namespace kaldi {
inline namespace cortado {

void BatchedSearchOptions::Register(OptionsItf *options) {
  options->Register(
      "beam", &beam,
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
  options->Register("acoustic-scale", &acoustic_scale,
                    "Weight of the network's scores; chain models need 1.0. "
                    "Lattices keep this scale");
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

namespace {

using search::Outcome;

// Above the size of any team, which may overshoot a table's limit by as much.
constexpr uint32 kMinTokenCapacity = 2048;
constexpr uint32 kMaxCapacity = uint32{1} << 30;

// Makes room for `capacity` elements, keeping the first `used`.
template <typename T>
void Grow(const Stream &stream, size_t capacity, size_t used, const char *owner,
          DeviceBuffer<T> *buffer) {
  if (capacity <= buffer->Size()) return;
  DeviceBuffer<T> larger(stream, capacity, owner);
  stream.Copy(larger.Data(), buffer->Data(), used * sizeof(T));
  *buffer = std::move(larger);
}

uint32 Doubled(size_t capacity) {
  if (capacity > kMaxCapacity / 2)
    KALDI_ERR << "A lattice has grown beyond " << capacity
              << " arcs; narrow --lattice-beam, or decode shorter segments.";
  return static_cast<uint32>(2 * capacity);
}

// The device numbers states as its threads happen to run. This numbers them in
// the order of their first arcs, and turns the arcs into state 0 into final
// costs.
void NumberStates(const search::Progress &progress, std::vector<int32> *numbers,
                  RawLattice *lattice) {
  numbers->assign(progress.num_lattice_states, kNoState);
  for (RawLattice::Arc &arc : lattice->arcs) {
    int32 &number = (*numbers)[arc.from];
    if (number == kNoState) number = lattice->num_states++;
    arc.from = number;
  }
  std::vector<RawLattice::Arc> &arcs = lattice->arcs;
  for (; !arcs.empty() && arcs.back().to == 0; arcs.pop_back())
    lattice->finals.push_back({arcs.back().from, arcs.back().graph_cost});
  for (RawLattice::Arc &arc : lattice->arcs) arc.to = (*numbers)[arc.to];
  lattice->start = (*numbers)[progress.lattice_start];
}

}  // namespace

struct SearchChannel::State {
  DeviceBuffer<search::Token> tokens;
  DeviceBuffer<search::Frame> frames;
  DeviceBuffer<search::LinkHead> heads;
  DeviceBuffer<search::LinkTail> tails;
  search::Progress progress{};
};

SearchChannel::SearchChannel() : state_(std::make_unique<State>()) {}
SearchChannel::SearchChannel(SearchChannel &&) noexcept = default;
SearchChannel &SearchChannel::operator=(SearchChannel &&) noexcept = default;
SearchChannel::~SearchChannel() = default;

SearchChannel::Status SearchChannel::GetStatus() const {
  const search::Progress &progress = state_->progress;
  if (progress.outcome == Outcome::kNoPath) return Status::kNoPath;
  if (progress.outcome == Outcome::kBadScore) return Status::kBadScore;
  return progress.finished ? Status::kFinished : Status::kOpen;
}

int64 SearchChannel::NumFramesDecoded() const {
  const search::Progress &progress = state_->progress;
  return std::max<int64>(0, int64{progress.num_frames} - 1 - progress.finished);
}

bool SearchChannel::ReachedFinal() const {
  return state_->progress.reached_final;
}

size_t SearchChannel::DeviceBytes() const {
  return state_->tokens.Size() * sizeof(search::Token) +
         state_->frames.Size() * sizeof(search::Frame) +
         state_->heads.Size() *
             (sizeof(search::LinkHead) + sizeof(search::LinkTail));
}

struct BatchedSearch::State {
  State(const Stream &search_stream, const SearchGraph &search_graph,
        const BatchedSearchOptions &search_options)
      : stream(search_stream),
        graph(search_graph),
        options(search_options),
        token_capacity(
            std::max<uint32>(options.initial_tokens, kMinTokenCapacity)) {}

  search::Task Prepare(const Chunk &chunk) const {
    SearchChannel::State &channel = *chunk.channel->state_;
    const search::Progress &progress = channel.progress;
    Grow(stream, token_capacity, progress.num_tokens, "search tokens",
         &channel.tokens);
    const size_t num_frames =
        size_t{progress.num_frames} + chunk.scores.rows + 2;
    if (num_frames > channel.frames.Size())
      Grow(stream, num_frames + progress.num_frames, progress.num_frames,
           "search frames", &channel.frames);
    const uint32 links = progress.outcome == Outcome::kNeedsLinks
                             ? Doubled(channel.tails.Size())
                             : options.initial_links;
    Grow(stream, links, progress.num_links, "search links", &channel.heads);
    Grow(stream, links, progress.num_links, "search links", &channel.tails);
    return {channel.tokens.Data(),
            channel.frames.Data(),
            channel.heads.Data(),
            channel.tails.Data(),
            static_cast<uint32>(channel.tails.Size()),
            chunk.scores,
            chunk.is_last,
            progress};
  }

  // Returns what is left of the chunks whose channels need more memory.
  std::vector<Chunk> RunAndWait(const std::vector<Chunk> &chunks) {
    const size_t count = chunks.size();
    host_tasks.Reserve(stream.Kind(), count);
    for (size_t i = 0; i < count; ++i)
      host_tasks.Data()[i] = Prepare(chunks[i]);
    // Powers of two, so that batches of similar size need no new memory.
    size_t num_lanes = 1;
    while (num_lanes < count) num_lanes *= 2;
    tasks.Reserve(stream, num_lanes, "search tasks");
    slots.Reserve(stream, num_lanes * 2 * token_capacity, "search tables");
    token_slots.Reserve(stream, num_lanes * token_capacity, "search tables");

    stream.Upload(tasks.Data(), host_tasks.Data(),
                  count * sizeof(search::Task));
    search::RunTasks(
        stream,
        {graph.View(), options.beam, std::min(options.lattice_beam, FLT_MAX),
         options.acoustic_scale, static_cast<uint32>(options.max_active),
         static_cast<uint32>(options.widen_beam_below), token_capacity,
         slots.Data(), token_slots.Data()},
        tasks.View().Range(0, count));
    stream.Download(host_tasks.Data(), tasks.Data(),
                    count * sizeof(search::Task));
    Wait();

    std::vector<Chunk> unfinished;
    bool needs_tokens = false;
    for (size_t i = 0; i < count; ++i) {
      const search::Task &task = host_tasks.Data()[i];
      chunks[i].channel->state_->progress = task.progress;
      needs_tokens |= task.progress.outcome == Outcome::kNeedsTokens;
      if (task.progress.outcome == Outcome::kNeedsTokens ||
          task.progress.outcome == Outcome::kNeedsLinks)
        unfinished.push_back({chunks[i].channel, task.scores, task.is_last});
    }
    if (needs_tokens) token_capacity = Doubled(token_capacity);
    return unfinished;
  }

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
      Wait();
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

  // Sleeps, which leaves the core to other threads.
  void Wait() {
    done.Record(stream);
    done.Wait();
  }

  const Stream &stream;
  const SearchGraph &graph;
  const BatchedSearchOptions options;
  uint32 token_capacity;
  PinnedBuffer<search::Task> host_tasks;
  DeviceBuffer<search::Task> tasks;
  DeviceBuffer<search::Slot> slots;
  DeviceBuffer<uint32> token_slots;
  PinnedBuffer<RawLattice::Arc> staged_arcs;
  Event done;
};

BatchedSearch::BatchedSearch(const Stream &stream, const SearchGraph &graph,
                             const BatchedSearchOptions &options) {
  options.Check();
  state_ = std::make_unique<State>(stream, graph, options);
}

BatchedSearch::~BatchedSearch() = default;

void BatchedSearch::AdvanceAndWait(Span<const Chunk> chunks) {
  std::vector<Chunk> pending;
  for (const Chunk &chunk : chunks) {
    if (chunk.scores.rows > 0 && chunk.scores.cols != state_->graph.NumPdfs())
      KALDI_ERR << "The scores have " << chunk.scores.cols
                << " columns but the model has " << state_->graph.NumPdfs()
                << " pdfs; use scores from the same model.";
    const SearchChannel::Status status = chunk.channel->GetStatus();
    if (status == SearchChannel::Status::kFinished)
      KALDI_ERR
          << "A channel was given a chunk after its last; use a new channel.";
    if (status == SearchChannel::Status::kOpen) pending.push_back(chunk);
  }
  while (!pending.empty()) pending = state_->RunAndWait(pending);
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
    if (counts[i] > 0)
      exports.push_back({channel.frames.Data(), channel.heads.Data(),
                         channel.tails.Data(), channel.progress.num_frames,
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
      NumberStates(channels[i].state_->progress, &numbers, &lattices[i]);
  return lattices;
}

}  // namespace cortado
}  // namespace kaldi
