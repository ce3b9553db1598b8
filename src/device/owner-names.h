// Copies of the owners' names, since a history outlasts the blocks that it
// tells of.

#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <set>
#include <string>

namespace kaldi {
inline namespace cortado {

namespace internal {

class OwnerNames {
 public:
  // The same text, valid as long as this object. Names beyond the first few
  // thousand all become one.
  const char *Keep(const char *name) {
    // Most callers pass literals, so an address nearly always means one text.
    const char *&recent =
        recent_[reinterpret_cast<uintptr_t>(name) * 0x9e3779b97f4a7c15ULL >>
                56];
    if (recent && std::strcmp(recent, name) == 0) return recent;
    auto kept = names_.find(name);
    if (kept == names_.end())
      kept = names_.emplace(names_.size() < kMostNames ? name : "others").first;
    return recent = kept->c_str();
  }

 private:
  static constexpr size_t kMostNames = 4096;

  std::array<const char *, 256> recent_ = {};
  std::set<std::string, std::less<>> names_;
};

}  // namespace internal

}  // namespace cortado
}  // namespace kaldi
