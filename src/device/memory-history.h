// What the allocator has done. docs/gpu-memory.md gives the format of a dump.

#pragma once

#include <fstream>
#include <memory>
#include <string>

#include "device/memory-block.h"

namespace kaldi {
inline namespace cortado {

namespace internal {

// Keeps the latest events, and copies them all to a file if it has one.
class MemoryHistory {
 public:
  enum Kind : uint8 { kAllocate, kFree, kResize, kFail, kEarlier };
  struct Totals {
    size_t live, held;
  };

  MemoryHistory();

  // Ends the present file, and starts `pattern` unless it is empty. Throws if
  // that cannot be written.
  void SetFile(const std::string &pattern, const LiveBlocks &live);
  void Add(Kind kind, const Block &block, Totals totals);
  uint64 NumEvents() const { return count_; }

  // The blocks that are older than the events kept, and then those events.
  void Dump(const LiveBlocks &live, std::ostream &os) const;
  // Brings its file up to date, or else dumps to a temporary one. Returns the
  // name, or "" if it could not write.
  std::string Save(const LiveBlocks &live);

 private:
  static constexpr uint64 kEventsKept = 1 << 14;
  struct Event {
    int64 nanoseconds;
    const void *address, *stream;
    size_t bytes;
    const char *owner, *file;
    int32 line;
    Kind kind;
    Totals totals;
  };

  static Event EventOf(Kind kind, const Block &block, int64 nanoseconds,
                       Totals totals);
  static void WriteStart(const LiveBlocks &live, uint64 first_event,
                         std::ostream &os);
  static void Write(const Event &event, std::ostream &os);
  bool Flush();

  const int64 start_;
  const std::unique_ptr<Event[]> ring_;
  uint64 count_ = 0, flushed_ = 0;
  std::string pattern_, filename_, temporary_;
  std::ofstream file_;
};

}  // namespace internal

}  // namespace cortado
}  // namespace kaldi
