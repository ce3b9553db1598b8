// What the server counts, and its text for Prometheus.

#pragma once

#include <array>
#include <atomic>
#include <iosfwd>
#include <string>

#include "server/refusal.h"

namespace kaldi {
inline namespace cortado {

using Counter = std::atomic<int64>;

// Any thread may call anything.
class LatencyHistogram {
 public:
  void Add(double seconds);
  void Write(const std::string &name, std::ostream &os) const;

 private:
  static constexpr std::array kBounds = {0.005, 0.01, 0.025, 0.05, 0.1, 0.15,
                                         0.25,  0.5,  1.0,   2.5,  10.0};
  std::array<Counter, kBounds.size() + 1> counts_{};
  Counter microseconds_{0};
};

struct Metrics {
  Counter connections{0}, streams{0}, uploads{0}, streamed_microseconds{0};
  std::array<Counter, Refusal::kNumReasons> refusals{};
  LatencyHistogram chunk_latency, final_latency;
};

struct Service;

// It may wait for the GPU's allocator.
std::string PrometheusText(const Service &service);

}  // namespace cortado
}  // namespace kaldi
