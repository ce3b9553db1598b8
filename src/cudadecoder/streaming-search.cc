#include "cudadecoder/streaming-search.h"

#include <algorithm>

#include "cudadecoder/search-kernels.h"
#include "cudadecoder/traceback.h"
#include "cudamatrix/device-matrix.h"

namespace kaldi {
inline namespace cortado {

namespace {

// Bounds the links that wait to be pruned.
constexpr int32 kFewestFramesToSettle = 8, kMostFramesInAStep = 64;
constexpr const char *kWorkspaceOwner = "search workspace";
constexpr size_t kStagingBytes = size_t{8} << 20;
constexpr int64 kLeastBudget = 1 << 10, kMostBudget = int64{16} << 30;

// A chunk that runs out of room gets this many times as much, and after so many
// chunks a channel tries half.
constexpr uint32 kGrowth = 4;
constexpr int32 kStepsBeforeShrinking = 8;

WordBoostsView CopyBoosts(const Stream &stream, const WordBoosts &boosts,
                          char *to) {
  WordBoostsView view = boosts.View();
  stream.Copy(to, view.slots, boosts.Bytes());
  view.slots = reinterpret_cast<const WordBoostsView::Slot *>(to);
  return view;
}

}  // namespace

void ChannelBudget::Register(OptionsItf *options) {
  options->Register(
      "max-channel-gpu-mem", &device_bytes,
      "Bytes that each stream has on the GPU for its search between "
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

size_t ChannelBudget::BlockBytes() const {
  // A second of any sensible search fits in this.
  constexpr int64 kMostUseful = 4 << 20;
  return std::min(device_bytes, kMostUseful);
}

void StreamingChannel::Restart() {
  ChannelBlock block = std::move(block_);
  block.Release();
  *this = {};
  block_ = std::move(block);
}

const char *ProblemOf(SearchChannel::Status status) {
  switch (status) {
    case SearchChannel::Status::kNoPath:
      return "no path through the graph is as long as it";
    case SearchChannel::Status::kBadScore:
      return "a score was NaN or infinite; check the audio and the model, "
             "or leave half precision with --cuda-use-tf32-compute=true";
    case SearchChannel::Status::kNoMemory:
      return "its search outgrew all memory; narrow --beam or --max-active";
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
      usual_room_(search::InitialRoom(options)),
      usual_workspace_bytes_(UsualWorkspaceBytes(options)),
      most_workspace_bytes_(usual_workspace_bytes_ *
                            (stream.OnGpu() ? 256 : 4)) {
  budget.Check();
  constexpr size_t kUsualMostTasks = 256;
  tasks_.Reserve(stream.Kind(), kUsualMostTasks);
  staging_.Reserve(stream.Kind(), kStagingBytes);
}

size_t StreamingSearch::UsualWorkspaceBytes(
    const BatchedSearchOptions &options) {
  search::Extent room = search::InitialRoom(options);
  room.frames = 4 * kMostFramesInAStep;
  return room.Bytes() + search::Tables::Bytes(room.tokens);
}

void StreamingSearch::ReserveWorkspace(int32 num_chunks) {
  most_workspace_bytes_ = num_chunks * usual_workspace_bytes_;
  workspace_.Reserve(stream_, most_workspace_bytes_, kWorkspaceOwner);
}

search::Extent StreamingSearch::Job::Capacity() const {
  const search::Progress &progress = channel->progress_;
  return {std::max(channel->room_.tokens, progress.most_tokens_in_a_frame),
          progress.num_frames + scores.rows + 2,
          std::max(channel->room_.links,
                   progress.num_links + progress.most_links_in_a_frame)};
}

size_t StreamingSearch::Job::WorkspaceBytes() const {
  const search::Extent capacity = Capacity();
  return capacity.Bytes() + search::Tables::Bytes(capacity.tokens) +
         (channel->boosts_ ? channel->boosts_->Bytes() : 0);
}

search::Memory StreamingSearch::PlaceOf(StreamingChannel *channel) const {
  return search::InUse(channel->progress_)
      .LaidOutAt(channel->IsOnHost()
                     ? channel->overflow_.data()
                     : channel->block_.Get(stream_, budget_.BlockBytes(),
                                           "search channels"));
}

void StreamingSearch::AdvanceAndWait(Span<const Chunk> chunks) {
  for (const Chunk &chunk : chunks)
    search::CheckScoreColumns(chunk.scores, graph_.NumPdfs());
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

// Each launch takes the jobs that fit the workspace together.
void StreamingSearch::StepAndWait(Span<const Chunk> chunks) {
  std::vector<Job> pending;
  for (const auto &[channel, scores] : chunks) {
    if (channel->progress_.num_frames == 0)
      channel->history_ = {host_launch_,
                           static_cast<size_t>(budget_.host_bytes),
                           channel->boosts_};
    search::Extent &room = channel->room_;
    const uint32 divisor =
        ++channel->num_steps_in_room_ % kStepsBeforeShrinking == 0 ? 2 : 1;
    room.tokens = std::max(usual_room_.tokens, room.tokens / divisor);
    room.links = std::max(usual_room_.links, room.links / divisor);
    channel->num_unpruned_frames_ += scores.rows;
    const bool settles = channel->num_unpruned_frames_ >= kFewestFramesToSettle;
    if (settles) channel->num_unpruned_frames_ = 0;
    pending.push_back({channel, scores, settles});
  }
  while (!pending.empty()) {
    std::vector<Job> together;
    size_t used = 0;
    for (const Job &job : std::exchange(pending, {})) {
      const size_t bytes = job.WorkspaceBytes();
      if (bytes > most_workspace_bytes_) {
        for (const Job &again : SearchOnHost(job)) pending.push_back(again);
      } else if (used + bytes > most_workspace_bytes_) {
        pending.push_back(job);
      } else {
        together.push_back(job);
        used += bytes;
      }
    }
    if (together.empty()) continue;
    workspace_.Reserve(stream_, used, kWorkspaceOwner);
    for (const Job &again : SearchAndWait(stream_, workspace_.Data(), together))
      pending.push_back(again);
  }
}

// Slow, but it gives the same result, and takes nothing from other channels.
std::vector<StreamingSearch::Job> StreamingSearch::SearchOnHost(Job job) {
  const Stream host;
  const search::Extent capacity = job.Capacity();
  const auto workspace =
      std::max(capacity.tokens, capacity.links) < search::kMostRoom
          ? DeviceBuffer<char>::IfThereIsRoom(host, job.WorkspaceBytes(),
                                              kWorkspaceOwner)
          : DeviceBuffer<char>();
  if (workspace.Size() == 0) {
    job.channel->progress_.outcome = search::Outcome::kNoMemory;
    return {};
  }
  const Matrix<float> scores = ToHost(stream_, job.scores);
  const MatrixView<const float> on_device = std::exchange(job.scores, scores);
  std::vector<Job> again = SearchAndWait(host, workspace.Data(), {job});
  for (Job &same : again) same.scores = on_device;
  // A vain try on the device costs far less than a needless one here.
  if (again.empty()) job.channel->room_ = usual_room_;
  return again;
}

std::vector<StreamingSearch::Job> StreamingSearch::SearchAndWait(
    const Stream &on, char *workspace, const std::vector<Job> &jobs) {
  tasks_.Reserve(stream_.Kind(), jobs.size());
  const Span<search::Task> tasks = tasks_.View().Range(0, jobs.size());
  search::ChannelMover mover(on);
  for (size_t i = 0; i < jobs.size(); ++i) {
    const Job &job = jobs[i];
    const search::Extent capacity = job.Capacity();
    tasks[i] = {capacity.LaidOutAt(workspace), capacity.links,
                search::Tables::LaidOutAt(workspace + capacity.Bytes(),
                                          capacity.tokens),
                job.scores, job.channel->progress_};
    tasks[i].settles = job.settles;
    workspace += job.WorkspaceBytes();
    if (const WordBoosts *boosts = job.channel->boosts_.get())
      tasks[i].boosts = CopyBoosts(on, *boosts, workspace - boosts->Bytes());
    Load(on, job.channel, tasks[i], &mover);
  }
  mover.Run();
  search::Launch launch = host_launch_;
  if (on.OnGpu()) launch.graph = graph_.View();
  launch.most_kept_bytes = budget_.BlockBytes();
  search::RunTasks(on, launch, tasks);
  search::SleepUntilDone(on, &done_);

  std::vector<Job> again;
  std::vector<Shipment> shipments;
  for (size_t i = 0; i < jobs.size(); ++i) {
    StreamingChannel *channel = jobs[i].channel;
    const search::Task &task = tasks[i];
    if (!search::NeedsRoom(task.progress.outcome)) {
      Park(on, task, channel, &mover, &shipments);
      continue;
    }
    if (task.progress.outcome == search::Outcome::kNeedsTokens) {
      channel->room_.tokens = kGrowth * task.tables.token_capacity;
    } else {
      channel->room_.links = kGrowth * task.link_capacity;
    }
    channel->num_steps_in_room_ = 0;
    again.push_back(jobs[i]);
  }
  ShipAndWait(on, &mover, shipments);
  return again;
}

void StreamingSearch::Load(const Stream &on, StreamingChannel *channel,
                           const search::Memory &to,
                           search::ChannelMover *mover) const {
  const search::Extent count = search::InUse(channel->progress_);
  if (count.frames == 0) return;
  const search::Memory from = PlaceOf(channel);
  if (on.OnGpu() == (stream_.OnGpu() && !channel->IsOnHost()))
    return mover->Add({from, to, count});
  stream_.Copy(to.tokens, from.tokens, count.tokens * sizeof(search::Token));
  stream_.Copy(to.frames, from.frames, count.frames * sizeof(search::Frame));
  stream_.Copy(to.heads, from.heads, count.links * sizeof(search::LinkHead));
  stream_.Copy(to.tails, from.tails, count.links * sizeof(search::LinkTail));
  stream_.Wait();
}

// The settled frames go to the history, and the rest to the channel.
void StreamingSearch::Park(const Stream &on, const search::Task &task,
                           StreamingChannel *channel,
                           search::ChannelMover *mover,
                           std::vector<Shipment> *shipments) const {
  channel->progress_ = task.progress;
  search::Transfer kept = search::WithoutSettledFrames(&channel->progress_);
  kept.from = task;
  channel->num_frames_gone_ += kept.first_frame;
  if (kept.first_frame > 0) {
    const search::Extent settled{0, kept.first_frame + 1, kept.first_link};
    shipments->push_back({{task, {}, settled},
                          [channel, settled](const search::Memory &arrived) {
                            channel->history_.Append(arrived, settled);
                            channel->history_.KeepToBudget();
                          }});
  }
  channel->overflow_ = std::vector<char>();
  const size_t bytes = kept.count.Bytes();
  if (&on == &stream_ && bytes <= budget_.BlockBytes()) {
    kept.to = PlaceOf(channel);
    return mover->Add(kept);
  }
  shipments->push_back({kept, [channel, bytes](const search::Memory &arrived) {
                          const auto *first =
                              reinterpret_cast<const char *>(arrived.tokens);
                          channel->overflow_.assign(first, first + bytes);
                        }});
}

void StreamingSearch::ShipAndWait(const Stream &on, search::ChannelMover *mover,
                                  const std::vector<Shipment> &shipments) {
  size_t next = 0;
  do {
    const size_t first = next;
    if (next < shipments.size())
      staging_.Reserve(stream_.Kind(), shipments[next].transfer.count.Bytes());
    std::vector<search::Memory> places;
    for (size_t used = 0; next < shipments.size(); ++next) {
      search::Transfer transfer = shipments[next].transfer;
      if (used + transfer.count.Bytes() > staging_.Size()) break;
      transfer.to =
          places.emplace_back(transfer.count.LaidOutAt(staging_.Data() + used));
      mover->Add(transfer);
      used += transfer.count.Bytes();
    }
    mover->Run();
    search::SleepUntilDone(on, &done_);
    for (size_t i = first; i < next; ++i)
      shipments[i].receive(places[i - first]);
  } while (next < shipments.size());
}

// Gives new channels their frame 0.
void StreamingSearch::StartAndWait(Span<StreamingChannel *const> channels) {
  std::vector<Chunk> chunks;
  for (StreamingChannel *channel : channels)
    if (channel->progress_.num_frames == 0) chunks.push_back({channel, {}});
  AdvanceAndWait(chunks);
}

void StreamingSearch::TraceAndWait(Span<const TraceRequest> all) {
  if (all.Empty()) return;
  std::vector<StreamingChannel *> channels;
  for (const TraceRequest &request : all) channels.push_back(request.channel);
  StartAndWait(channels);
  std::vector<TraceRequest> requests(all.begin(), all.end());
  const size_t num_on_device =
      std::partition(requests.begin(), requests.end(),
                     [](const TraceRequest &request) {
                       return !request.channel->IsOnHost();
                     }) -
      requests.begin();
  const size_t trace_bytes = requests.size() * sizeof(search::Trace);
  size_t num_arcs = 0;
  for (const StreamingChannel *channel : channels)
    num_arcs += search::MostArcs(graph_.View(), channel->progress_.num_frames);
  // Small, and written once, so the kernel writes straight to the host.
  staging_.Reserve(stream_.Kind(), trace_bytes + num_arcs * sizeof(uint32));
  const Span<search::Trace> traces(
      reinterpret_cast<search::Trace *>(staging_.Data()), requests.size());
  auto *arcs = reinterpret_cast<uint32 *>(staging_.Data() + trace_bytes);
  for (size_t i = 0; i < traces.size; ++i) {
    const search::Progress &progress = requests[i].channel->progress_;
    traces[i] = {PlaceOf(requests[i].channel), progress.num_frames,
                 progress.num_links,           progress.num_tokens,
                 requests[i].uses_finals,      arcs};
    arcs += search::MostArcs(graph_.View(), progress.num_frames);
  }
  search::RunTraces(stream_, graph_.View(), traces.Range(0, num_on_device));
  search::RunTraces(Stream(), host_launch_.graph,
                    traces.Range(num_on_device, traces.size - num_on_device));
  search::SleepUntilDone(stream_, &done_);
  for (size_t i = 0; i < traces.size; ++i) {
    StreamingChannel &channel = *requests[i].channel;
    const search::Trace &trace = traces[i];
    const SearchGraphView &graph = host_launch_.graph;
    channel.path_.Update(
        channel.NumFramesDecoded(), trace.final_relative_cost, is_silence_,
        [&](const RunningBestPath::ArcVisitor &visit) {
          const auto step = [&](uint32 arc) {
            return visit(arc, graph.arcs[arc].transition_id, graph.words[arc]);
          };
          if (std::all_of(trace.arcs, trace.arcs + trace.num_arcs, step))
            channel.history_.TraceBack(trace.oldest_token, step);
        });
  }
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
    const search::Extent count = search::InUse(channels[i]->progress_);
    const Shipment all{
        {PlaceOf(channels[i]), {}, count},
        [history = &histories[i], count](const search::Memory &arrived) {
          history->Append(arrived, count);
        }};
    if (channels[i]->IsOnHost()) {
      all.receive(all.transfer.from);
    } else {
      shipments.push_back(all);
    }
  }
  search::ChannelMover mover(stream_);
  if (!shipments.empty()) ShipAndWait(stream_, &mover, shipments);
  if (fate == kReleaseChannels)
    for (StreamingChannel *channel : channels) channel->Restart();
  return histories;
}

}  // namespace cortado
}  // namespace kaldi
