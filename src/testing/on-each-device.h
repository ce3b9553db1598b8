// Runs one test body on the CPU and on the GPU:
//   using RectifyTest = OnEachDevice;
//   TEST_P(RectifyTest, ZeroesNegatives) { ... stream() ... }
//   KALDI_TEST_ON_EACH_DEVICE(RectifyTest);
// The cases are named .../Cpu and .../Gpu; without a GPU the second is skipped.

#pragma once

#include <gtest/gtest.h>

#include <memory>

#include "device/stream.h"

namespace kaldi {
inline namespace cortado {

// Selects a GPU on the first call. False if there is none.
bool GpuAvailableForTests();

class OnEachDevice : public ::testing::TestWithParam<DeviceKind> {
 protected:
  void SetUp() override {
    if (GetParam() == DeviceKind::kGpu && !GpuAvailableForTests())
      GTEST_SKIP() << "no GPU";
    stream_ = std::make_unique<Stream>(GetParam());
  }
  const Stream &stream() const { return *stream_; }

 private:
  std::unique_ptr<Stream> stream_;
};

inline const char *DeviceName(DeviceKind kind) {
  return kind == DeviceKind::kGpu ? "Gpu" : "Cpu";
}

}  // namespace cortado
}  // namespace kaldi

#define KALDI_TEST_ON_DEVICES(Suite, ...)      \
  INSTANTIATE_TEST_SUITE_P(                    \
      , Suite, ::testing::Values(__VA_ARGS__), \
      [](const auto &test) { return ::kaldi::DeviceName(test.param); })
#define KALDI_TEST_ON_EACH_DEVICE(Suite)                  \
  KALDI_TEST_ON_DEVICES(Suite, ::kaldi::DeviceKind::kCpu, \
                        ::kaldi::DeviceKind::kGpu)
// For tests that compare the GPU with the CPU.
#define KALDI_TEST_ON_GPU(Suite) \
  KALDI_TEST_ON_DEVICES(Suite, ::kaldi::DeviceKind::kGpu)
