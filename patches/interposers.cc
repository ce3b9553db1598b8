// Definitions under the names of Kaldi's own methods, which the dynamic linker
// prefers to Kaldi's. `self` is Kaldi's object.

#include <dlfcn.h>

#include <cerrno>

#include "device/cu-device.h"
#include "patches/host-kaldi.h"
#include "patches/stock-allocator.h"

namespace kaldi {
inline namespace cortado {

namespace patch {

void *Malloc(void *self, size_t bytes) __asm__(KALDI_STOCK_MALLOC);
void *MallocPitch(void *self, size_t row_bytes, size_t rows,
                  size_t *pitch) __asm__(KALDI_STOCK_MALLOC_PITCH);
void Free(void *self, void *memory) __asm__(KALDI_STOCK_FREE);
void PrintMemoryUsage(const void *self) __asm__(KALDI_STOCK_PRINT_USAGE);
int ReadOptions(void *self, int argc,
                const char *const *argv) __asm__(KALDI_STOCK_READ_OPTIONS);

namespace {

bool SayIfObstructed() {
  const std::string obstacle = Obstacle();
  if (!obstacle.empty())
    KALDI_WARN << "Cortado's patch has no effect on this program: " << obstacle
               << ".";
  return !obstacle.empty();
}

// Kaldi's own constructors may not have run yet, but its libraries are loaded.
const bool kObstructedAtStart =
    (SetProgramName(program_invocation_short_name), SayIfObstructed());

// Asked again at the first call, since Python loads Kaldi later.
bool IsActive() {
  static const bool is_active = !kObstructedAtStart && !SayIfObstructed();
  return is_active;
}

template <typename Function>
Function *Stock(const char *library, const char *name, Function * /*ours*/) {
  auto *function = reinterpret_cast<Function *>(StockSymbol(library, name));
  return function ? function
                  : reinterpret_cast<Function *>(dlsym(RTLD_NEXT, name));
}

// As Kaldi does, logs an error before it throws.
template <typename Body>
auto Logged(Body body) {
  try {
    return body();
  } catch (const KaldiFatalError &error) {
    WriteLogLine(kLogError, error.Where(), error.what());
  }
  throw std::runtime_error("Cortado's allocator failed.\n");
}

}  // namespace

void *Malloc(void *self, size_t bytes) {
  static auto *const stock = Stock("cudamatrix", KALDI_STOCK_MALLOC, Malloc);
  if (!IsActive()) return stock(self, bytes);
  const void *caller = __builtin_return_address(0);
  return Logged([&] { return StockAllocator::Get().Allocate(bytes, caller); });
}

void *MallocPitch(void *self, size_t row_bytes, size_t rows, size_t *pitch) {
  static auto *const stock =
      Stock("cudamatrix", KALDI_STOCK_MALLOC_PITCH, MallocPitch);
  if (!IsActive()) return stock(self, row_bytes, rows, pitch);
  const void *caller = __builtin_return_address(0);
  *pitch = RoundUpToMultiple<size_t>(row_bytes, 256);
  return Logged(
      [&] { return StockAllocator::Get().Allocate(*pitch * rows, caller); });
}

void Free(void *self, void *memory) {
  static auto *const stock = Stock("cudamatrix", KALDI_STOCK_FREE, Free);
  if (!IsActive()) return stock(self, memory);
  StockAllocator::Get().Free(memory);
}

void PrintMemoryUsage(const void *self) {
  if (!IsActive())
    return Stock("cudamatrix", KALDI_STOCK_PRINT_USAGE, PrintMemoryUsage)(self);
  CuDevice::Instantiate().PrintProfile();
}

int ReadOptions(void *self, int argc, const char *const *argv) {
  auto *const stock = Stock("util", KALDI_STOCK_READ_OPTIONS, ReadOptions);
  if (!IsActive()) return stock(self, argc, argv);
  // Kaldi keeps the pointer, and returns the place of the first argument.
  const auto *rest = new std::vector<const char *>(
      Logged([&] { return StockAllocator::Get().TakeFlags(argc, argv); }));
  const auto count = static_cast<int>(rest->size());
  return stock(self, count, rest->data()) + argc - count;
}

}  // namespace patch

}  // namespace cortado
}  // namespace kaldi
