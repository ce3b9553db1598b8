// What only a card can show of the allocator and of shutting down.

#include <unistd.h>

#include <fstream>

#include "device/cu-device.h"
#include "device/device-buffer.h"
#include "testing/expect-error.h"
#include "testing/on-each-device.h"

namespace kaldi {
inline namespace cortado {

namespace {

constexpr size_t kMiB = size_t{1} << 20;

size_t FreeOnCard() {
  return CuDevice::Instantiate().Runtime().GetCapacity().free_bytes;
}

size_t ResidentBytes() {
  size_t size = 0, resident = 0;
  std::ifstream("/proc/self/statm") >> size >> resident;
  return resident * getpagesize();
}

using GpuMemoryTest = OnEachDevice;

TEST_P(GpuMemoryTest, SmallSurvivorsLeaveTheCardFree) {
  CuMemoryAllocator &allocator = CuDevice::Instantiate().Allocator();
  allocator.Trim(0);
  const size_t free_before = FreeOnCard(),
               large_bytes = std::min(205 * kMiB, free_before / 200);
  std::vector<DeviceBuffer<uint8>> large, small;
  for (uint8 i = 0; i < 100; ++i) {
    large.emplace_back(stream(), large_bytes, "large").SetZero();
    stream().FillBytes(small.emplace_back(stream(), 65536, "small").Data(), i,
                       65536);
  }
  EXPECT_GE(free_before - FreeOnCard(), 100 * large_bytes);
  large.clear();
  allocator.Trim(0);
  std::printf("Of %s, %s are held after the trim.\n",
              InMiB(100 * large_bytes).c_str(),
              InMiB(allocator.Stats().held_bytes).c_str());
  EXPECT_LT(allocator.Stats().held_bytes, 64 * kMiB);
  EXPECT_GT(FreeOnCard() + 64 * kMiB, free_before);
  for (uint8 i = 0; i < 100; ++i)
    EXPECT_EQ(small[i].ToHost(), std::vector<uint8>(65536, i));
}

TEST_P(GpuMemoryTest, AGraphKeepsTheScratchThatItFreed) {
  constexpr size_t kBytes = 8 * kMiB;
  CuMemoryAllocator &allocator = CuDevice::Instantiate().Allocator();
  const DeviceBuffer<uint8> result(stream(), 1, "test");
  const size_t live_before = allocator.Stats().live_bytes;
  {
    ReplayedWork work;
    for (int run = 0; run < 4; ++run) {
      allocator.Trim(0);
      const DeviceBuffer<uint8> bystander(stream(), kBytes, "test");
      bystander.SetZero();
      result.SetZero();
      work.Run(stream(), [&] {
        const DeviceBuffer<uint8> scratch(stream(), kBytes, "test");
        stream().FillBytes(scratch.Data(), 7, kBytes);
        stream().Copy(result.Data(), scratch.Data() + kBytes - 1, 1);
      });
      EXPECT_EQ(result.ToHost()[0], 7);
      EXPECT_EQ(bystander.ToHost().back(), 0);
    }
  }
  EXPECT_EQ(allocator.Stats().live_bytes, live_before);
}

TEST_P(GpuMemoryTest, SharesTheCurrentContextAndRefusesOldBuffers) {
  CuDevice &device = CuDevice::Instantiate();
  const void *context = device.Runtime().CurrentContext();
  const DeviceBuffer<int32> stale(stream(), 1, "test");
  const PinnedBuffer<int32> pinned(DeviceKind::kGpu, 1);
  device.Shutdown(CuDevice::kKeepContext, CuDevice::kBuffersMayRemain);
  device.UseCurrentContext();
  EXPECT_EQ(device.Runtime().CurrentContext(), context);
  KALDI_EXPECT_ERROR(stale.Data(), "after its GPU was shut down");
  KALDI_EXPECT_ERROR(pinned.Data(), "after its GPU was shut down");
}

TEST_P(GpuMemoryTest, ShuttingDownAgainAndAgainLeaksNothing) {
  constexpr int kCycles = 100;
  CuDevice &device = CuDevice::Instantiate();
  for (const auto fate : {CuDevice::kKeepContext, CuDevice::kResetContext}) {
    size_t free_on_card = 0, resident = 0;
    for (int cycle = -2; cycle < kCycles; ++cycle) {
      if (cycle == 0) free_on_card = FreeOnCard(), resident = ResidentBytes();
      {
        const Stream own(DeviceKind::kGpu);
        const PinnedBuffer<uint8> pinned(DeviceKind::kGpu, 4 * kMiB);
        const DeviceBuffer<uint8> small(own, 100, "test"),
            large(own, 32 * kMiB, "test");
        large.SetZero();
        own.CopyToHost(pinned.Data(), large.Data(), pinned.Size());
      }
      device.Shutdown(fate);
      device.SelectGpuId("yes");
    }
    std::printf(
        "Over %d cycles the card lost %.1f MiB and the host %.1f MiB.\n",
        kCycles,
        (static_cast<double>(free_on_card) -
         static_cast<double>(FreeOnCard())) /
            kMiB,
        (static_cast<double>(ResidentBytes()) - static_cast<double>(resident)) /
            kMiB);
    EXPECT_GE(FreeOnCard() + 2 * kMiB, free_on_card);
    EXPECT_LE(ResidentBytes(), resident + 16 * kMiB);
  }
}

KALDI_TEST_ON_GPU(GpuMemoryTest);

}  // namespace

}  // namespace cortado
}  // namespace kaldi
