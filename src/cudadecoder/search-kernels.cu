#include "cudadecoder/search-kernels.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "cudadecoder/frame-expansion.h"
#include "cudadecoder/link-pruning.h"
#include "device/cu-device.h"
#include "device/kernel.h"

namespace kaldi {
inline namespace cortado {

namespace search {

namespace {

// The links that leave with the frames up to `t`.
KALDI_BLOCK_FUNCTION uint32 LinksThrough(const Task &task, uint32 t) {
  return t == 0                              ? 0
         : t + 1 == task.progress.num_frames ? task.progress.num_links
                                             : task.frames[t + 1].first_link;
}

KALDI_BLOCK_FUNCTION bool MayKeepAllAfter(const Launch &launch,
                                          const Task &task, uint32 t) {
  const Progress &progress = task.progress;
  return Extent{progress.num_tokens, progress.num_frames - t,
                progress.num_links - LinksThrough(task, t)}
             .Bytes() <= launch.most_kept_bytes;
}

KALDI_BLOCK_FUNCTION void FindSettledFrames(const Launch &launch, Task *task) {
  const uint32 newest = task->progress.num_frames - 1;
  uint32 last = newest > kUnsettledFrames ? newest - kUnsettledFrames : 0;
  while (last < newest && !MayKeepAllAfter(launch, *task, last)) ++last;
  task->progress.last_settled_frame = last;
  task->progress.num_settled_links = LinksThrough(*task, last);
  uint32 most = 0;
  for (uint32 t = last; t <= newest; ++t)
    if (task->frames[t].num_tokens > most) most = task->frames[t].num_tokens;
  task->progress.most_tokens_in_a_frame = most;
}

// Links are pruned when their memory is full, and at the end.
KALDI_BLOCK_FUNCTION Outcome Search(const Launch &launch, Workspace &work) {
  const Task &task = work.task;
  const Progress &progress = task.progress;
  bool roomy = false;
  for (;;) {
    const bool has_frame = progress.num_frames == 0 || task.scores.rows > 0;
    const bool pauses = !has_frame && !task.is_last;
    Outcome outcome = Outcome::kOk;
    if (pauses) {
      if (progress.num_frames == 1 ||
          (!task.settles && MayKeepAllAfter(launch, task, 0)))
        return outcome;
      block::Alone([&] { work.task.progress.frames_at_last_pruning = 0; });
    } else {
      FrameExpansion expansion(launch, work);
      outcome =
          has_frame ? expansion.AddFrame(roomy) : expansion.AddFinalCosts();
      roomy = outcome == Outcome::kNeedsTokens && !roomy;
      if (roomy || (outcome == Outcome::kOk && has_frame)) continue;
      const bool can_prune =
          progress.num_frames > progress.frames_at_last_pruning + 1;
      if (!progress.finished && !(outcome == Outcome::kNeedsLinks && can_prune))
        return outcome;
      block::Sync();
    }
    LinkPruning(launch, work).Run();
    if (pauses) block::Alone([&] { FindSettledFrames(launch, &work.task); });
    // With little room left, pruning would soon take most of the time.
    if (pauses || progress.finished ||
        progress.num_links > task.link_capacity / 4 * 3)
      return outcome;
  }
}

KALDI_BLOCK_FUNCTION void RunTask(const Launch &launch, Task *tasks,
                                  size_t index, Span<Slot> fast_slots,
                                  Workspace &work) {
  block::Alone([&] {
    work.task = tasks[index];
    work.fast_slots = fast_slots.data;
    work.num_fast_slots = static_cast<uint32>(fast_slots.size);
  });
  const Outcome outcome = Search(launch, work);
  block::Alone([&] {
    work.task.progress.outcome = outcome;
    tasks[index] = work.task;
  });
}

KALDI_HD RawLattice::Arc ArcOfLink(const SearchGraphView &graph,
                                   const Export &channel, uint32 link) {
  const LinkTail tail = channel.tails[link];
  const auto from = static_cast<int32>(tail.from);
  const auto to = static_cast<int32>(channel.heads[link].to);
  if (tail.arc >= graph.num_arcs)
    return {
        from,
        to,
        0,
        0,
        channel.reached_final ? graph.finals[tail.arc - graph.num_arcs] : 0.0f,
        0.0f};
  const SearchGraphView::Arc arc = graph.arcs[tail.arc];
  return {from,
          to,
          arc.transition_id,
          graph.words[tail.arc],
          arc.weight,
          tail.acoustic_cost};
}

// All links into a state write the same graph state for it.
KALDI_HD void WriteArc(const SearchGraphView &graph, const Export &channel,
                       uint32 link, uint32 place) {
  channel.arcs[place] = ArcOfLink(graph, channel, link);
  if (const uint32 arc = channel.tails[link].arc;
      channel.graph_states && arc < graph.num_arcs)
    channel.graph_states[channel.heads[link].to] = graph.arcs[arc].nextstate;
}

// The links that leave frame t run from its first epsilon link to the next
// one's.
void ExportOnCpu(const SearchGraphView &graph, const Export &channel) {
  std::vector<uint32> order(channel.num_links);
  std::iota(order.begin(), order.end(), 0);
  for (uint32 t = 0; t + 1 < channel.num_frames; ++t)
    std::sort(order.begin() + channel.frames[t].first_epsilon_link,
              order.begin() + channel.frames[t + 1].first_epsilon_link,
              [&](uint32 a, uint32 b) {
                return channel.tails[a].arc < channel.tails[b].arc;
              });
  for (uint32 i = 0; i < channel.num_links; ++i)
    WriteArc(graph, channel, order[i], i);
}

#ifdef __CUDACC__

// One block for each task.
__global__ void __launch_bounds__(block::kMaxSize, 1)
    SearchKernel(const Launch launch, Task *tasks, uint32 num_fast_slots) {
  extern __shared__ Slot fast_slots[];
  // Raw storage, because a __shared__ variable cannot have a constructor.
  __shared__ alignas(Workspace) char work[sizeof(Workspace)];
  RunTask(launch, tasks, blockIdx.x, {fast_slots, num_fast_slots},
          *reinterpret_cast<Workspace *>(work));
}

void RunTasksOnGpu(const Stream &stream, const Launch &launch,
                   Span<Task> tasks) {
  // A launch lasts as long as its widest search, so up to two rounds of blocks
  // each take a whole multiprocessor. More share them in pairs, so that some
  // work while others wait. What the tables leave of a multiprocessor's memory
  // caches the graph and the scores.
  constexpr int32 kMostTableBytes = 128 << 10, kOtherSharedBytes = 4 << 10;
  const GpuProperties &gpu = CuDevice::Instantiate().Properties();
  const auto table_bytes_among = [&](int32 num_blocks) {
    return std::min(kMostTableBytes / num_blocks,
                    std::min(gpu.shared_bytes_per_block,
                             gpu.shared_bytes_per_multiprocessor / num_blocks) -
                        kOtherSharedBytes);
  };
  const int32 num_sharing =
      tasks.size <= 2 * static_cast<size_t>(gpu.num_multiprocessors) ? 1 : 2;
  const int32 table_bytes = table_bytes_among(num_sharing);
  const uint32 threads = block::kMaxSize / num_sharing;
  // The limit is shared with other threads' launches, so it never changes.
  KALDI_CUDA_CHECK(cudaFuncSetAttribute(
      SearchKernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
      table_bytes_among(1)));
  SearchKernel<<<tasks.size, threads, table_bytes, stream.Native()>>>(
      launch, tasks.data, table_bytes / sizeof(Slot));
  KALDI_CUDA_CHECK(cudaGetLastError());
}

// y is the channel, and x strides over its links. A frame keeps few links, so
// each finds its place by counting those that belong before it.
__global__ void ExportKernel(const SearchGraphView graph,
                             const Export *channels) {
  const Export channel = channels[blockIdx.y];
  for (uint32 link = blockIdx.x * blockDim.x + threadIdx.x;
       link < channel.num_links; link += gridDim.x * blockDim.x) {
    uint32 low = 0, high = channel.num_frames - 1;
    while (high - low > 1) {
      const uint32 middle = (low + high) / 2;
      (channel.frames[middle].first_epsilon_link <= link ? low : high) = middle;
    }
    const uint32 first = channel.frames[low].first_epsilon_link;
    const uint32 end = channel.frames[high].first_epsilon_link;
    const uint32 arc = channel.tails[link].arc;
    uint32 place = first;
    for (uint32 i = first; i < end; ++i) place += channel.tails[i].arc < arc;
    WriteArc(graph, channel, link, place);
  }
}

#endif

}  // namespace

void RunTasks([[maybe_unused]] const Stream &stream, const Launch &launch,
              Span<Task> tasks) {
#ifdef __CUDACC__
  if (stream.OnGpu()) return RunTasksOnGpu(stream, launch, tasks);
#endif
  constexpr size_t kNumFastSlots = 4096;
  std::vector<Slot> fast_slots(kNumFastSlots);
  Workspace work;
  for (size_t i = 0; i < tasks.size; ++i)
    RunTask(launch, tasks.data, i, fast_slots, work);
}

void ExportArcs([[maybe_unused]] const Stream &stream,
                const SearchGraphView &graph, Span<const Export> channels,
                [[maybe_unused]] uint32 most_links) {
#ifdef __CUDACC__
  if (stream.OnGpu()) {
    constexpr uint32 kThreads = 256, kLinksPerThread = 4;
    constexpr size_t kMaxGridHeight = 65535;
    for (size_t first = 0; first < channels.size; first += kMaxGridHeight) {
      const dim3 grid(DivideRoundingUp(most_links, kThreads * kLinksPerThread),
                      std::min(channels.size - first, kMaxGridHeight));
      ExportKernel<<<grid, kThreads, 0, stream.Native()>>>(
          graph, channels.data + first);
      KALDI_CUDA_CHECK(cudaGetLastError());
    }
    return;
  }
#endif
  for (const Export &channel : channels) ExportOnCpu(graph, channel);
}

void NumberStates(const Progress &progress, std::vector<int32> *numbers,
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

}  // namespace search

}  // namespace cortado
}  // namespace kaldi
