#include "util/return-memory.h"

#include <malloc.h>

#include <algorithm>
#include <array>
#include <cstdlib>

namespace kaldi {
inline namespace cortado {

// glibc keeps up to 64 MiB at the end of each thread's heap, where
// malloc_trim() does not look. So that end is taken, in untouched blocks too
// small to be mapped on their own, and all but the last are freed: what lies
// before a live block is trimmed. The alternative, mallopt(), would retune the
// host's whole process.
void ReturnFreedMemory() {
#ifdef __GLIBC__
  constexpr size_t kBlockBytes = size_t{120} << 10,
                   kMostKeptBytes = size_t{64} << 20;
  std::array<void *volatile, kMostKeptBytes / kBlockBytes> blocks{};
  for (void *volatile &block : blocks) block = std::malloc(kBlockBytes);
  std::for_each(blocks.begin(), blocks.end() - 1,
                [](void *block) { std::free(block); });
  malloc_trim(0);
  std::free(blocks.back());
#endif
}

void KeepFreedMemoryUpTo([[maybe_unused]] int bytes) {
#ifdef __GLIBC__
  mallopt(M_TRIM_THRESHOLD, bytes);
  // That call stops this one from rising by itself, as it would, to here.
  mallopt(M_MMAP_THRESHOLD, 32 << 20);
#endif
}

}  // namespace cortado
}  // namespace kaldi
