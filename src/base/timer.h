#pragma once

#include <chrono>

namespace kaldi {
inline namespace cortado {

class Timer {
 public:
  void Reset() { start_ = Clock::now(); }
  // Seconds since construction or Reset().
  double Elapsed() const {
    return std::chrono::duration<double>(Clock::now() - start_).count();
  }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

}  // namespace cortado
}  // namespace kaldi
