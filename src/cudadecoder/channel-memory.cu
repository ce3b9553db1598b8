#include "cudadecoder/channel-memory.h"

#include <cstring>

#include "device/kernel.h"

namespace kaldi {
inline namespace cortado {

namespace search {

Memory Extent::LaidOutAt(char *block) const {
  auto *const first_token = reinterpret_cast<Token *>(block);
  auto *const heads = reinterpret_cast<LinkHead *>(first_token + tokens);
  auto *const tails = reinterpret_cast<LinkTail *>(heads + links);
  return {first_token, reinterpret_cast<Frame *>(tails + links), heads, tails};
}

Transfer WithoutSettledFrames(Progress *progress) {
  Transfer transfer{};
  transfer.first_frame = std::exchange(progress->last_settled_frame, 0);
  transfer.first_link = std::exchange(progress->num_settled_links, 0);
  progress->num_frames -= transfer.first_frame;
  progress->frames_at_last_pruning -= transfer.first_frame;
  progress->num_links -= transfer.first_link;
  progress->most_links_in_a_frame =
      std::min(progress->most_links_in_a_frame, progress->num_links);
  transfer.count = InUse(*progress);
  return transfer;
}

void ChannelMover::Resize(ChannelMemory *channel, Extent capacity) {
  DeviceBuffer<char> block(stream_, capacity.Bytes(), "search channels");
  if (channel->progress.num_frames > 0)
    Add({channel->View(), capacity.LaidOutAt(block.Data()),
         InUse(channel->progress)});
  old_blocks_.push_back(std::exchange(channel->block, std::move(block)));
  channel->capacity = capacity;
}

// The work items of a row stride over one transfer's words.
void ChannelMover::Run() {
  if (transfers_.empty()) return old_blocks_.clear();
  const DeviceBuffer<Transfer> buffer(stream_, std::exchange(transfers_, {}),
                                      "search tasks");
  const Transfer *transfers = buffer.Data();
  const uint32 width = stream_.OnGpu() ? 2048 : 1;
  KALDI_FOR_EACH(
      stream_, static_cast<int32>(buffer.Size()), static_cast<int32>(width),
      (int32 row, int32 thread) {
        const Transfer task = transfers[row];
        const uint32 base = task.first_link;
        for (uint32 i = thread; i < task.count.tokens; i += width)
          task.to.tokens[i] = task.from.tokens[i];
        for (uint32 i = thread; i < task.count.links; i += width)
          task.to.heads[i] = task.from.heads[base + i];
        // Word by word, so that a warp's writes to the host are whole lines.
        const auto *tails =
            reinterpret_cast<const char *>(task.from.tails + base);
        auto *new_tails = reinterpret_cast<char *>(task.to.tails);
        for (size_t i = thread; i < task.count.links * (sizeof(LinkTail) / 4);
             i += width)
          memcpy(__builtin_assume_aligned(new_tails + 4 * i, 4),
                 __builtin_assume_aligned(tails + 4 * i, 4), 4);
        for (uint32 i = thread; i < task.count.frames; i += width) {
          const Frame frame = task.from.frames[task.first_frame + i];
          task.to.frames[i] = {
              frame.first_link > base ? frame.first_link - base : 0,
              frame.first_epsilon_link > base ? frame.first_epsilon_link - base
                                              : 0,
              frame.num_tokens};
        }
      });
  old_blocks_.clear();
}

}  // namespace search

}  // namespace cortado
}  // namespace kaldi
