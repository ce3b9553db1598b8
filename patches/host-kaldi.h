// The Kaldi in the process that this library was preloaded into.

#pragma once

#include <string>

namespace kaldi {
inline namespace cortado {

namespace patch {

// Macros, since asm labels take only literals.
#define KALDI_STOCK_MALLOC "_ZN5kaldi17CuMemoryAllocator6MallocEm"
#define KALDI_STOCK_MALLOC_PITCH \
  "_ZN5kaldi17CuMemoryAllocator11MallocPitchEmmPm"
#define KALDI_STOCK_FREE "_ZN5kaldi17CuMemoryAllocator4FreeEPv"
#define KALDI_STOCK_PRINT_USAGE \
  "_ZNK5kaldi17CuMemoryAllocator16PrintMemoryUsageEv"
#define KALDI_STOCK_READ_OPTIONS "_ZN5kaldi12ParseOptions4ReadEiPKPKc"

// A symbol as the loaded libkaldi-LIBRARY defines it, or null.
void *StockSymbol(const std::string &library, const char *name);

// Why the allocator of this process's Kaldi cannot be replaced. Empty if it can
// be, or if there is none.
std::string Obstacle();

}  // namespace patch

}  // namespace cortado
}  // namespace kaldi
