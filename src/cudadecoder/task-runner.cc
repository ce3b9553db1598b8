#include "cudadecoder/task-runner.h"

#include <algorithm>
#include <cfloat>

#include "cudadecoder/search-kernels.h"

namespace kaldi {
inline namespace cortado {

namespace search {

namespace {

using Status = SearchChannel::Status;

uint32 Doubled(size_t capacity) {
  if (capacity > kMostRoom / 2)
    KALDI_ERR << "A lattice has grown beyond " << capacity
              << " arcs; narrow --lattice-beam, or decode shorter segments.";
  return static_cast<uint32>(2 * capacity);
}

}  // namespace

Status StatusOf(const Progress &progress) {
  if (progress.outcome == Outcome::kNoPath) return Status::kNoPath;
  if (progress.outcome == Outcome::kBadScore) return Status::kBadScore;
  if (progress.outcome == Outcome::kNoMemory) return Status::kNoMemory;
  return progress.finished ? Status::kFinished : Status::kOpen;
}

Launch LaunchFor(const SearchGraphView &graph,
                 const BatchedSearchOptions &options) {
  options.Check();
  return {graph,
          options.beam,
          std::min(options.lattice_beam, FLT_MAX),
          options.acoustic_scale,
          static_cast<uint32>(options.max_active),
          static_cast<uint32>(options.widen_beam_below)};
}

Extent InitialRoom(const BatchedSearchOptions &options) {
  // Above the size of any thread block, which may overshoot a table's limit by
  // as much.
  constexpr uint32 kFewestTokens = 2048;
  return {std::max<uint32>(options.initial_tokens, kFewestTokens), 0,
          static_cast<uint32>(options.initial_links)};
}

void CheckScoreColumns(MatrixView<const float> scores, int32 num_pdfs) {
  if (scores.rows > 0 && scores.cols != num_pdfs)
    KALDI_ERR << "The scores have " << scores.cols
              << " columns but the model has " << num_pdfs
              << " pdfs; use scores from the same model.";
}

void SleepUntilDone(const Stream &stream, Event *event) {
  if (!stream.OnGpu()) return;
  event->Record(stream);
  event->Wait();
}

TaskRunner::TaskRunner(const Stream &stream, const SearchGraph &graph,
                       const BatchedSearchOptions &options)
    : stream_(stream),
      num_pdfs_(graph.NumPdfs()),
      initial_room_(InitialRoom(options)),
      launch_(LaunchFor(graph.View(), options)) {}

// Only the channel that ran out gets more.
void TaskRunner::MakeRoom(const Job &job, ChannelMover *mover) const {
  ChannelMemory &channel = *job.channel;
  const Progress &progress = channel.progress;
  Extent needed = channel.Bytes() > 0 ? channel.capacity : initial_room_;
  if (const uint32 frames = progress.num_frames + job.scores.rows + 2;
      frames > needed.frames)
    needed.frames = frames + std::max<uint32>(progress.num_frames, 1024);
  if (progress.outcome == Outcome::kNeedsTokens)
    needed.tokens = Doubled(needed.tokens);
  if (progress.outcome == Outcome::kNeedsLinks)
    needed.links = Doubled(needed.links);
  if (NeedsRoom(progress.outcome) || needed.frames > channel.capacity.frames)
    mover->Resize(&channel, needed);
}

std::vector<TaskRunner::Job> TaskRunner::LaunchAndWait(
    const std::vector<Job> &jobs) {
  ChannelMover mover(stream_);
  size_t table_bytes = 0;
  for (const Job &job : jobs) {
    MakeRoom(job, &mover);
    table_bytes += Tables::Bytes(job.channel->capacity.tokens);
  }
  mover.Run();
  const DeviceBuffer<char> tables(stream_, table_bytes, "search tables");
  constexpr size_t kFewestTasks = 1024;  // since pinned memory is slow to get
  tasks_.Reserve(stream_.Kind(), std::max(kFewestTasks, jobs.size()));
  const Span<Task> tasks = tasks_.View().Range(0, jobs.size());
  char *next_tables = tables.Data();
  for (size_t i = 0; i < jobs.size(); ++i) {
    const ChannelMemory &channel = *jobs[i].channel;
    tasks[i] = {channel.View(), channel.capacity.links,
                Tables::LaidOutAt(next_tables, channel.capacity.tokens),
                jobs[i].scores, channel.progress};
    tasks[i].is_last = jobs[i].is_last;
    tasks[i].ignores_finals = jobs[i].ignores_finals;
    next_tables += Tables::Bytes(channel.capacity.tokens);
  }
  RunTasks(stream_, launch_, tasks);
  SleepUntilDone(stream_, &done_);

  std::vector<Job> unfinished;
  for (size_t i = 0; i < jobs.size(); ++i) {
    jobs[i].channel->progress = tasks[i].progress;
    if (!NeedsRoom(tasks[i].progress.outcome)) continue;
    unfinished.push_back(jobs[i]);
    unfinished.back().scores = tasks[i].scores;
  }
  return unfinished;
}

void TaskRunner::RunAndWait(const std::vector<Job> &jobs) {
  std::vector<Job> pending;
  for (const Job &job : jobs) {
    CheckScoreColumns(job.scores, num_pdfs_);
    const Status status = StatusOf(job.channel->progress);
    if (status == Status::kFinished)
      KALDI_ERR
          << "A channel was given a chunk after its last; use a new channel.";
    if (status == Status::kOpen) pending.push_back(job);
  }
  while (!pending.empty()) pending = LaunchAndWait(pending);
}

}  // namespace search

}  // namespace cortado
}  // namespace kaldi
