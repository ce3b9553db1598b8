#include "cudadecoder/streaming-search.h"

#include <algorithm>

namespace kaldi {
inline namespace cortado {

namespace {

// Bounds the links that wait to be pruned.
constexpr int32 kFewestFramesToSettle = 8, kMostFramesInAStep = 64;
constexpr size_t kStagingBytes = size_t{8} << 20;
constexpr int64 kLeastBudget = 1 << 10, kMostBudget = int64{16} << 30;

uint32 MostUnsettledLinks(const ChannelBudget &budget) {
  budget.Check();
  return static_cast<uint32>(budget.device_bytes / search::kLinkBytes);
}

}  // namespace

void ChannelBudget::Register(OptionsItf *options) {
  options->Register("max-channel-gpu-mem", &device_bytes,
                    "Bytes of lattice that a stream keeps on the GPU between "
                    "chunks; the rest goes to the host, with no loss");
  options->Register("max-channel-mem", &host_bytes,
                    "Bytes of lattice that a stream keeps on the host; above "
                    "that its lattice beam narrows, with a warning");
}

void ChannelBudget::Check() const {
  for (const auto &[flag, bytes] :
       {std::pair("--max-channel-gpu-mem", device_bytes),
        std::pair("--max-channel-mem", host_bytes)})
    if (bytes < kLeastBudget || bytes > kMostBudget)
      KALDI_ERR << flag << " is " << bytes << "; give from " << kLeastBudget
                << " to " << kMostBudget << " bytes.";
}

const char *ProblemOf(SearchChannel::Status status) {
  switch (status) {
    case SearchChannel::Status::kNoPath:
      return "no path through the graph is as long as it";
    case SearchChannel::Status::kBadScore:
      return "a score was NaN or infinite; check the audio and the model";
    default:
      return nullptr;
  }
}

StreamingSearch::StreamingSearch(const Stream &stream, const SearchGraph &graph,
                                 const BatchedSearchOptions &options,
                                 const ChannelBudget &budget,
                                 std::vector<bool> is_silence)
    : stream_(stream),
      graph_(graph),
      host_launch_(search::LaunchFor(graph.ViewToHost(), options)),
      budget_(budget),
      is_silence_(std::move(is_silence)),
      runner_(stream, graph, options, MostUnsettledLinks(budget)) {
  staging_.Reserve(stream.Kind(), kStagingBytes);
}

void StreamingSearch::AdvanceAndWait(Span<const Chunk> chunks) {
  for (int32 first = 0;; first += kMostFramesInAStep) {
    std::vector<Chunk> step;
    for (const auto &[channel, scores] : chunks)
      if ((first == 0 || first < scores.rows) &&
          channel->GetStatus() == SearchChannel::Status::kOpen)
        step.push_back(
            {channel, scores.RowRange(first, std::min(kMostFramesInAStep,
                                                      scores.rows - first))});
    if (step.empty()) return;
    StepAndWait(step);
  }
}

// A channel has room to work in only during this.
void StreamingSearch::StepAndWait(Span<const Chunk> chunks) {
  std::vector<search::TaskRunner::Job> jobs;
  for (const auto &[channel, scores] : chunks) {
    if (channel->memory_.progress.num_frames == 0)
      channel->history_ = {host_launch_,
                           static_cast<size_t>(budget_.host_bytes)};
    channel->num_unpruned_frames_ += scores.rows;
    const bool settles = channel->num_unpruned_frames_ >= kFewestFramesToSettle;
    if (settles) channel->num_unpruned_frames_ = 0;
    jobs.push_back({&channel->memory_, scores, false, settles});
  }
  runner_.RunAndWait(jobs);

  std::vector<Shipment> shipments;
  for (const Chunk &chunk : chunks) {
    const search::Progress &progress = chunk.channel->memory_.progress;
    if (progress.last_settled_frame > 0)
      shipments.push_back(
          {chunk.channel,
           {0, progress.last_settled_frame + 1, progress.num_settled_links},
           &chunk.channel->history_});
  }
  ShipAndWait(shipments);
  search::ChannelMover mover(stream_);
  for (const Chunk &chunk : chunks) {
    search::ChannelMemory &memory = chunk.channel->memory_;
    search::Extent kept = search::InUse(memory.progress);
    kept.frames -= memory.progress.last_settled_frame;
    kept.links -= memory.progress.num_settled_links;
    chunk.channel->num_frames_gone_ += memory.progress.last_settled_frame;
    mover.Resize(&memory, kept);
  }
  mover.Run();
  for (const Shipment &shipment : shipments) shipment.history->KeepToBudget();
}

void StreamingSearch::ShipAndWait(const std::vector<Shipment> &shipments) {
  for (size_t first = 0, end = 0; first < shipments.size(); first = end) {
    staging_.Reserve(stream_.Kind(), shipments[first].count.Bytes());
    std::vector<search::Memory> places;
    search::ChannelMover mover(stream_);
    for (size_t used = 0;
         end < shipments.size() &&
         used + shipments[end].count.Bytes() <= staging_.Size();
         ++end) {
      const Shipment &shipment = shipments[end];
      places.push_back(shipment.count.LaidOutAt(staging_.Data() + used));
      mover.Add(
          {shipment.channel->memory_.View(), places.back(), shipment.count});
      used += shipment.count.Bytes();
    }
    mover.Run();
    runner_.Wait();
    for (size_t i = first; i < end; ++i)
      shipments[i].history->Append(places[i - first], shipments[i].count);
  }
}

// Gives new channels their frame 0.
void StreamingSearch::StartAndWait(Span<StreamingChannel *const> channels) {
  std::vector<Chunk> chunks;
  for (StreamingChannel *channel : channels)
    if (channel->memory_.progress.num_frames == 0)
      chunks.push_back({channel, {}});
  AdvanceAndWait(chunks);
}

void StreamingSearch::TraceAndWait(Span<const TraceRequest> requests) {
  if (requests.Empty()) return;
  std::vector<StreamingChannel *> channels;
  for (const TraceRequest &request : requests)
    channels.push_back(request.channel);
  StartAndWait(channels);
  const size_t trace_bytes = requests.size * sizeof(search::Trace);
  size_t num_arcs = 0;
  for (const StreamingChannel *channel : channels)
    num_arcs +=
        search::MostArcs(graph_.View(), channel->memory_.progress.num_frames);
  // Small, and written once, so the kernel writes straight to the host.
  staging_.Reserve(stream_.Kind(), trace_bytes + num_arcs * sizeof(uint32));
  const Span<search::Trace> traces(
      reinterpret_cast<search::Trace *>(staging_.Data()), requests.size);
  auto *arcs = reinterpret_cast<uint32 *>(staging_.Data() + trace_bytes);
  for (size_t i = 0; i < requests.size; ++i) {
    const search::ChannelMemory &memory = channels[i]->memory_;
    const search::Progress &progress = memory.progress;
    traces[i] = {memory.View(),           progress.num_frames,
                 progress.num_links,      progress.num_tokens,
                 requests[i].uses_finals, arcs};
    arcs += search::MostArcs(graph_.View(), progress.num_frames);
  }
  search::RunTraces(stream_, graph_.View(), traces);
  runner_.Wait();
  for (size_t i = 0; i < requests.size; ++i)
    channels[i]->path_.Update(host_launch_.graph, is_silence_,
                              channels[i]->NumFramesDecoded(), traces[i],
                              &channels[i]->history_);
}

std::vector<LinkHistory> StreamingSearch::HistoriesToHost(
    Span<StreamingChannel *const> channels, ChannelFate fate) {
  StartAndWait(channels);
  std::vector<LinkHistory> histories(channels.size);
  std::vector<Shipment> shipments;
  for (size_t i = 0; i < channels.size; ++i) {
    LinkHistory &past = channels[i]->history_;
    if (fate == kKeepChannels) {
      histories[i] = past;
    } else {
      histories[i] = std::move(past);
    }
    shipments.push_back({channels[i],
                         search::InUse(channels[i]->memory_.progress),
                         &histories[i]});
  }
  ShipAndWait(shipments);
  if (fate == kReleaseChannels)
    for (StreamingChannel *channel : channels) *channel = {};
  return histories;
}

}  // namespace cortado
}  // namespace kaldi
