#pragma once

#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "device/device-buffer.h"

namespace kaldi {
inline namespace cortado {

namespace patch {

// Serves a Kaldi's requests from Cortado's allocator, in the context that Kaldi
// has made current, and resets that at exit. Thread-safe.
class StockAllocator {
 public:
  static StockAllocator &Get();

  // Removes the allocator's flags from a command line, and keeps them.
  std::vector<const char *> TakeFlags(int argc, const char *const *argv);
  // `caller` is an address in the code that asks.
  void *Allocate(size_t bytes, const void *caller);
  void Free(void *memory);

 private:
  struct Caller {
    std::string function, library;
    int offset;
  };

  void Start();
  const Caller &Describe(const void *address);

  std::mutex mutex_;
  std::vector<std::pair<std::string, std::string>> flags_;
  bool waits_ = false;
  std::unique_ptr<Stream> stream_;
  // Kaldi's threads have a stream each. Work on the legacy stream orders them.
  void *barrier_byte_ = nullptr;
  std::vector<std::thread::id> freed_since_barrier_;
  std::map<const void *, Caller> callers_;
};

}  // namespace patch

}  // namespace cortado
}  // namespace kaldi
