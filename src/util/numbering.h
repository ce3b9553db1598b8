#pragma once

#include <unordered_map>
#include <vector>

#include "base/random.h"

namespace kaldi {
inline namespace cortado {

// Hashes a range of integers.
struct IntegersHash {
  template <typename Range>
  size_t operator()(const Range &values) const {
    uint64 hash = 0;
    for (const auto value : values)
      hash = hash * 0x9e3779b97f4a7c15ULL + static_cast<uint64>(value) + 1;
    return RandomBits(hash, 0);
  }
};

// Gives keys the numbers 0, 1, 2... in the order in which they are first seen.
// Searches that make states on demand use it as their queue too.
template <typename Key, typename Hash = IntegersHash>
class Numbering {
 public:
  int32 operator()(const Key &key) {
    const auto [entry, is_new] = numbers_.try_emplace(key, Size());
    if (is_new) keys_.push_back(&entry->first);
    return entry->second;
  }
  int32 Size() const { return static_cast<int32>(keys_.size()); }
  // Stays valid as keys are added.
  const Key &KeyOf(int32 number) const { return *keys_[number]; }

 private:
  std::unordered_map<Key, int32, Hash> numbers_;
  std::vector<const Key *> keys_;
};

}  // namespace cortado
}  // namespace kaldi
