#include "device/memory-history.h"

#include <unistd.h>

#include <algorithm>
#include <cinttypes>
#include <cstdlib>
#include <cstring>
#include <ctime>

#include "base/kaldi-error.h"

namespace kaldi {
inline namespace cortado {

namespace internal {

namespace {

// Good to a few milliseconds, and far cheaper than the exact clock.
int64 Nanoseconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_sec * int64{1000000000} + now.tv_nsec;
}

}  // namespace

MemoryHistory::MemoryHistory()
    : start_(Nanoseconds()), ring_(new Event[kEventsKept]) {}

void MemoryHistory::SetFile(const std::string &pattern,
                            const LiveBlocks &live) {
  if (pattern == pattern_) return;
  Flush();
  file_ = {};
  pattern_.clear();
  if (pattern.empty()) return;
  filename_ = pattern;
  if (const size_t at = pattern.find("%p"); at != std::string::npos)
    filename_.replace(at, 2, std::to_string(getpid()));
  file_.open(filename_);
  if (!file_)
    KALDI_ERR << "Cannot write " << filename_ << ": " << std::strerror(errno)
              << "; change --cuda-memory-history.";
  pattern_ = pattern;
  flushed_ = count_;
  WriteStart(live, count_, file_);
}

MemoryHistory::Event MemoryHistory::EventOf(Kind kind, const Block &block,
                                            int64 nanoseconds, Totals totals) {
  return {nanoseconds,
          block.address,
          block.cache ? block.cache->stream : nullptr,
          block.bytes,
          block.owner,
          block.site.file,
          block.site.line,
          kind,
          totals};
}

void MemoryHistory::Add(Kind kind, const Block &block, Totals totals) {
  ring_[count_++ % kEventsKept] =
      EventOf(kind, block, Nanoseconds() - start_, totals);
  __builtin_prefetch(&ring_[(count_ + 2) % kEventsKept], 1);
  if (count_ - flushed_ == kEventsKept) Flush();
}

bool MemoryHistory::Flush() {
  if (!file_.is_open()) return false;
  for (; flushed_ < count_; ++flushed_)
    Write(ring_[flushed_ % kEventsKept], file_);
  if (file_.flush()) return true;
  KALDI_WARN << "Cannot write " << filename_
             << "; the history of GPU memory ends here.";
  file_.close();
  return false;
}

void MemoryHistory::WriteStart(const LiveBlocks &live, uint64 first_event,
                               std::ostream &os) {
  os << "seconds\tevent\taddress\tbytes\tstream\towner\tplace\tlive\theld\n";
  for (const Block *block : live.All())
    if (block->event < first_event)
      Write(EventOf(kEarlier, *block, 0, {0, 0}), os);
}

void MemoryHistory::Write(const Event &event, std::ostream &os) {
  constexpr const char *kNames[] = {"allocate", "free", "resize", "fail",
                                    "earlier"};
  char line[640];
  std::snprintf(line, sizeof(line),
                "%.3f\t%s\t0x%" PRIxPTR "\t%zu\t0x%" PRIxPTR
                "\t%.200s\t%.200s:%d\t%zu\t%zu\n",
                1e-9 * static_cast<double>(event.nanoseconds),
                kNames[event.kind], reinterpret_cast<uintptr_t>(event.address),
                event.bytes, reinterpret_cast<uintptr_t>(event.stream),
                event.owner, event.file, event.line, event.totals.live,
                event.totals.held);
  os << line;
}

void MemoryHistory::Dump(const LiveBlocks &live, std::ostream &os) const {
  const uint64 first = count_ - std::min(count_, kEventsKept);
  WriteStart(live, first, os);
  for (uint64 i = first; i < count_; ++i) Write(ring_[i % kEventsKept], os);
}

std::string MemoryHistory::Save(const LiveBlocks &live) {
  if (Flush()) return filename_;
  // One file serves all failures, since a caller may recover from many.
  if (temporary_.empty()) {
    const char *folder = std::getenv("TMPDIR");
    std::string name = std::string(folder && *folder ? folder : "/tmp") +
                       "/gpu-memory-XXXXXX.tsv";
    const int descriptor = mkstemps(name.data(), 4);
    if (descriptor < 0) return "";
    close(descriptor);
    temporary_ = name;
  }
  std::ofstream file(temporary_);
  Dump(live, file);
  return file.flush() ? temporary_ : "";
}

}  // namespace internal

}  // namespace cortado
}  // namespace kaldi
