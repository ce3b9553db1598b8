#include "testing/on-each-device.h"

#include "device/cu-device.h"

namespace kaldi {
inline namespace cortado {

namespace {

class ResetGpuAtEnd final : public ::testing::Environment {
  void TearDown() override {
    CuDevice::Instantiate().Shutdown(CuDevice::kResetContext);
  }
};

[[maybe_unused]] const ::testing::Environment *const kReset =
    ::testing::AddGlobalTestEnvironment(new ResetGpuAtEnd);

}  // namespace

bool GpuAvailableForTests() {
  static bool available = true;
  if (available) {
    CuDevice::Instantiate().SelectGpuId("optional");
    available = CuDevice::Instantiate().Enabled();
  }
  return available;
}

}  // namespace cortado
}  // namespace kaldi
