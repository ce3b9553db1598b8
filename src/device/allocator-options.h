// The allocator's settings. Each also has an environment variable, such as
// CORTADO_CUDA_MEMORY_LIMIT for --cuda-memory-limit.

#pragma once

#include <string>

#include "base/kaldi-types.h"
#include "util/options-itf.h"

namespace kaldi {
inline namespace cortado {

struct CuAllocatorOptions {
  bool cache_memory = true;
  BaseFloat memory_proportion = 0.5f;
  // Sizes such as "4G" or "512MiB", or "" for none.
  std::string memory_limit = {};
  std::string memory_reserve = {};
  BaseFloat wait_seconds = 600;
  std::string history_file = {};
  bool virtual_memory = true;

  void Register(OptionsItf *options);
  // Throws, naming the flag, if a value is out of range.
  void Check() const;
  // These throw like Check(). No limit is SIZE_MAX.
  size_t LimitBytes() const;
  size_t ReserveBytes() const;
  // The proportion of a card of this size, or the limit if that is less.
  size_t BudgetBytes(size_t card_bytes) const;
  // As flags.
  std::string ToString() const;
};

// Starts from the environment, and is read when a GPU is selected.
extern CuAllocatorOptions g_allocator_options;
void RegisterCuAllocatorOptions(OptionsItf *options);
// Throws if one of the environment variables could not be used.
void CheckAllocatorEnvironment();
// g_allocator_options; throws if they or the environment are faulty.
const CuAllocatorOptions &CheckedAllocatorOptions();

// Such as "12.5 MiB".
std::string InMiB(size_t bytes);

}  // namespace cortado
}  // namespace kaldi
