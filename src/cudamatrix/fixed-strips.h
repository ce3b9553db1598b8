#pragma once

#include <utility>

namespace kaldi {
inline namespace cortado {

// While it lives, this thread's products on the CPU are cut by their shape
// alone, so that CpuThreads changes no rounding. Each strip packs one factor
// again, which costs a few percent.
class FixedStrips {
 public:
  FixedStrips() : outer_(std::exchange(Current(), true)) {}
  FixedStrips(const FixedStrips &) = delete;
  FixedStrips &operator=(const FixedStrips &) = delete;
  ~FixedStrips() { Current() = outer_; }

  static bool AreWanted() { return Current(); }

 private:
  static bool &Current();

  const bool outer_;
};

}  // namespace cortado
}  // namespace kaldi
