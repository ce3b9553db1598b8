// The few symbols of Kaldi that the patch replaces, or with PROGRAM a user of
// them.

#include <cstdio>
#include <cstdlib>
#include <exception>

namespace kaldi {

struct CuMemoryAllocator {
  void *Malloc(size_t bytes);
  void *MallocPitch(size_t row_bytes, size_t rows, size_t *pitch);
  void Free(void *memory);
};
struct ParseOptions {
  int Read(int argc, const char *const *argv);
};
struct CuAllocatorOptions {
  CuAllocatorOptions();
  bool cache_memory = true;
  float memory_proportion = 0.5f;
};
extern CuAllocatorOptions g_allocator_options;
void UseMatrix();

#ifndef PROGRAM
CuAllocatorOptions::CuAllocatorOptions() = default;
CuAllocatorOptions g_allocator_options;
int ParseOptions::Read(int argc, const char *const *argv) {
  for (int i = 1; i < argc; ++i) std::printf("%s ", argv[i]);
  return argc;
}

void *CuMemoryAllocator::Malloc(size_t bytes) { return std::malloc(bytes); }
void *CuMemoryAllocator::MallocPitch(size_t row_bytes, size_t rows,
                                     size_t *pitch) {
  return Malloc((*pitch = row_bytes) * rows);
}
void CuMemoryAllocator::Free(void *memory) { std::free(memory); }

void UseMatrix() {
  CuMemoryAllocator allocator;
  size_t pitch = 0;
  allocator.Free(allocator.MallocPitch(10, 2, &pitch));
  std::printf("cu-matrix.cc has pitch %zu\n", pitch);
}
#endif

}  // namespace kaldi

#ifdef PROGRAM
int main(int argc, char **argv) {
  try {
    if (kaldi::ParseOptions().Read(argc, argv) != argc) return 2;
    // As a config file would.
    if (std::getenv("OUT_OF_RANGE"))
      kaldi::g_allocator_options.memory_proportion = 7;
    kaldi::UseMatrix();
  } catch (const std::exception &) {
    std::puts("caught");
  }
}
#endif
