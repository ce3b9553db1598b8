// A channel's block of device memory, and moving the contents of many channels
// with one launch.

#pragma once

#include <vector>

#include "cudadecoder/search-memory.h"

namespace kaldi {
inline namespace cortado {

namespace search {

inline Extent InUse(const Progress &progress) {
  return {progress.num_tokens, progress.num_frames, progress.num_links};
}

struct ChannelMemory {
  Memory View() const { return capacity.LaidOutAt(block.Data()); }
  size_t Bytes() const { return block.Size(); }

  DeviceBuffer<char> block;
  Extent capacity;
  Progress progress{};
};

// Copies the tokens, and the frames and links from the given ones on.
struct Transfer {
  Memory from, to;
  Extent count;
  uint32 first_frame = 0;
  uint32 first_link = 0;
};

// Takes the settled frames off `progress`, and returns the transfer of what
// stays, without its two places.
Transfer WithoutSettledFrames(Progress *progress);

class ChannelMover {
 public:
  explicit ChannelMover(const Stream &stream) : stream_(stream) {}

  // `to` may be pinned memory.
  void Add(const Transfer &transfer) { transfers_.push_back(transfer); }
  // Gives the channel a new block.
  void Resize(ChannelMemory *channel, Extent capacity);
  // Queues all that was added.
  void Run();

 private:
  const Stream &stream_;
  std::vector<Transfer> transfers_;
  std::vector<DeviceBuffer<char>> old_blocks_;
};

}  // namespace search

}  // namespace cortado
}  // namespace kaldi
