#include "cudadecoder/task-runner.h"

#include <algorithm>
#include <cfloat>

#include "cudadecoder/search-kernels.h"

namespace kaldi {
inline namespace cortado {

namespace search {

namespace {

using Status = SearchChannel::Status;

// Above the size of any team, which may overshoot a table's limit by as much.
constexpr uint32 kMinTokenCapacity = 2048;
constexpr uint32 kMaxCapacity = uint32{1} << 30;

uint32 Doubled(size_t capacity) {
  if (capacity > kMaxCapacity / 2)
    KALDI_ERR << "A lattice has grown beyond " << capacity
              << " arcs; narrow --lattice-beam, or decode shorter segments.";
  return static_cast<uint32>(2 * capacity);
}

}  // namespace

Status StatusOf(const Progress &progress) {
  if (progress.outcome == Outcome::kNoPath) return Status::kNoPath;
  if (progress.outcome == Outcome::kBadScore) return Status::kBadScore;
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
          static_cast<uint32>(options.widen_beam_below),
          std::max<uint32>(options.initial_tokens, kMinTokenCapacity),
          nullptr,
          nullptr};
}

TaskRunner::TaskRunner(const Stream &stream, const SearchGraph &graph,
                       const BatchedSearchOptions &options,
                       uint32 most_unsettled_links)
    : stream_(stream),
      num_pdfs_(graph.NumPdfs()),
      initial_links_(options.initial_links),
      launch_(LaunchFor(graph.View(), options)) {
  launch_.most_unsettled_links = most_unsettled_links;
}

Task TaskRunner::Prepare(const Job &job, ChannelMover *mover) const {
  ChannelMemory &channel = *job.channel;
  const Progress &progress = channel.progress;
  const Extent old = channel.capacity;
  Extent needed{launch_.token_capacity, old.frames, initial_links_};
  if (const uint32 frames = progress.num_frames + job.scores.rows + 2;
      frames > old.frames)
    needed.frames = frames + progress.num_frames;
  while (
      needed.links < old.links ||
      needed.links < progress.num_links + progress.most_links_in_a_frame ||
      (needed.links == old.links && progress.outcome == Outcome::kNeedsLinks))
    needed.links = Doubled(needed.links);
  if (needed.tokens > old.tokens || needed.frames > old.frames ||
      needed.links > old.links)
    mover->Resize(&channel, needed);
  const Memory memory = channel.View();
  return {memory.tokens,
          memory.frames,
          memory.heads,
          memory.tails,
          channel.capacity.links,
          job.scores,
          job.is_last,
          progress,
          job.settles};
}

std::vector<TaskRunner::Job> TaskRunner::LaunchAndWait(
    const std::vector<Job> &jobs) {
  const size_t count = jobs.size();
  // Powers of two, so that batches of similar size need no new memory.
  size_t num_lanes = 64;
  while (num_lanes < count) num_lanes *= 2;
  host_tasks_.Reserve(stream_.Kind(), num_lanes);
  tasks_.Reserve(stream_, num_lanes, "search tasks");
  while (num_lanes / 2 >= count) num_lanes /= 2;
  slots_.Reserve(stream_, num_lanes * 2 * launch_.token_capacity,
                 "search tables");
  token_slots_.Reserve(stream_, num_lanes * launch_.token_capacity,
                       "search tables");
  launch_.slots = slots_.Data();
  launch_.token_slots = token_slots_.Data();
  const Span<Task> tasks = host_tasks_.View().Range(0, count);
  ChannelMover mover(stream_);
  for (size_t i = 0; i < count; ++i) tasks[i] = Prepare(jobs[i], &mover);
  mover.Run();

  stream_.Upload(tasks_.Data(), tasks.data, count * sizeof(Task));
  RunTasks(stream_, launch_, tasks_.View().Range(0, count));
  stream_.Download(tasks.data, tasks_.Data(), count * sizeof(Task));
  Wait();

  std::vector<Job> unfinished;
  bool needs_tokens = false;
  for (size_t i = 0; i < count; ++i) {
    const Task &task = tasks[i];
    jobs[i].channel->progress = task.progress;
    needs_tokens |= task.progress.outcome == Outcome::kNeedsTokens;
    if (task.progress.outcome == Outcome::kNeedsTokens ||
        task.progress.outcome == Outcome::kNeedsLinks)
      unfinished.push_back(
          {jobs[i].channel, task.scores, task.is_last, task.settles});
  }
  if (needs_tokens) launch_.token_capacity = Doubled(launch_.token_capacity);
  return unfinished;
}

void TaskRunner::RunAndWait(const std::vector<Job> &jobs) {
  std::vector<Job> pending;
  for (const Job &job : jobs) {
    if (job.scores.rows > 0 && job.scores.cols != num_pdfs_)
      KALDI_ERR << "The scores have " << job.scores.cols
                << " columns but the model has " << num_pdfs_
                << " pdfs; use scores from the same model.";
    const Status status = StatusOf(job.channel->progress);
    if (status == Status::kFinished)
      KALDI_ERR
          << "A channel was given a chunk after its last; use a new channel.";
    if (status == Status::kOpen) pending.push_back(job);
  }
  while (!pending.empty()) pending = LaunchAndWait(pending);
}

void TaskRunner::Wait() {
  done_.Record(stream_);
  done_.Wait();
}

}  // namespace search

}  // namespace cortado
}  // namespace kaldi
