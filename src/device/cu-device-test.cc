#include "device/cu-device.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <list>
#include <vector>

#include "base/kaldi-error.h"
#include "testing/expect-error.h"

namespace kaldi {
inline namespace cortado {

namespace {

// Cards of 100 bytes, each with the given number free, or -1 if it is busy.
class FakeCards final : public GpuRuntime {
 public:
  explicit FakeCards(std::vector<int32> free) : free_(std::move(free)) {}

  // Its own, so that other processes' claims do not count.
  std::string CardId(int32 card) override {
    return "fake-" + std::to_string(getpid()) + "-" + std::to_string(card);
  }
  bool HasContext(int32 card) override { return card == shared_card; }
  int32 CountCards(std::string *) override { return free_.size(); }
  bool OpenCard(int32 card, std::string *problem) override {
    *problem = "the card is busy";
    if (free_[card] < 0) return false;
    current = card;
    ++num_contexts;
    return true;
  }
  void MakeCurrent(int32 card) noexcept override { current = card; }
  GpuProperties GetProperties(int32) override { return {"fake"}; }
  GpuCode Code() override { return {12040, "sm_80 compute_80"}; }
  int32 DriverVersion() override { return 13000; }
  int32 Capability(int32 card) override {
    return capabilities.empty() ? 80 : capabilities[card];
  }
  void WaitForCard() noexcept override {}
  void ResetCard() noexcept override { --num_contexts; }
  Capacity GetCapacity() override { return {size_t(free_[current]), 100}; }

  void *AcquireSegment(size_t) override { return nullptr; }
  void ReleaseSegment(void *, StreamHandle) noexcept override {}
  StreamHandle CreateStream(bool) override { return nullptr; }
  void DrainStream(StreamHandle) noexcept override {}
  void DestroyStream(StreamHandle) noexcept override {}
  void WaitForStream(StreamHandle) override {}
  void Copy(StreamHandle, void *, const void *, size_t) override {}
  void Fill(StreamHandle, void *, uint8, size_t) override {}
  EventHandle CreateEvent() override { return nullptr; }
  void DestroyEvent(EventHandle) noexcept override {}
  void RecordEvent(EventHandle, StreamHandle) override {}
  bool EventReached(EventHandle) override { return true; }
  void WaitForEvent(EventHandle) override {}
  void RunAfterEvent(StreamHandle, EventHandle) override {}
  GraphHandle Capture(StreamHandle, const std::function<void()> &) override {
    return nullptr;
  }
  void LaunchGraph(GraphHandle, StreamHandle) override {}
  void DestroyGraph(GraphHandle) noexcept override {}
  void *AllocatePinned(size_t) override { return nullptr; }
  void FreePinned(void *) noexcept override {}

  std::vector<int32> capabilities;
  int32 shared_card = -1;
  int32 current = -1;
  int32 num_contexts = 0;

 private:
  const std::vector<int32> free_;
};

TEST(CuDeviceTest, OpensNoCardThatTheBuildCannotRunOn) {
  FakeCards cards({100, 10});
  cards.capabilities = {70, 90};
  CuDevice device(&cards);
  EXPECT_EQ(device.Describe(),
            (std::vector<std::string>{
                "Build: CUDA 12.4 with native code for 8.0 and PTX for 8.0",
                "Driver: for CUDA 13.0",
                "GPU 0: fake, capability 7.0, cannot run this build",
                "GPU 1: fake, capability 9.0, must compile PTX first"}));
  KALDI_EXPECT_ERROR(device.SelectGpuId("wait", 0), "--cuda-arch=70");
  EXPECT_EQ(cards.num_contexts, 0);
  device.SelectGpuId("yes");
  EXPECT_EQ(device.ActiveGpuId(), 1);
  device.Shutdown(CuDevice::kResetContext);
}

TEST(CuDeviceTest, TakesTheRoomiestCardAndResetsItOnce) {
  FakeCards cards({10, -1, 60, 30});
  CuDevice device(&cards);
  device.SelectGpuId("yes");
  EXPECT_EQ(cards.current, 2);
  EXPECT_EQ(cards.num_contexts, 1);
  device.Shutdown(CuDevice::kResetContext);
  device.Shutdown(CuDevice::kResetContext);
  EXPECT_EQ(cards.num_contexts, 0);
  EXPECT_THROW(device.Allocator(), KaldiFatalError);
}

TEST(CuDeviceTest, KeepsASharedContext) {
  FakeCards cards({100});
  CuDevice device(&cards);
  device.SelectGpuId("optional");
  device.Shutdown(CuDevice::kKeepContext);
  EXPECT_EQ(cards.num_contexts, 1);
}

TEST(CuDeviceTest, LookingAtACardSparesItsHostsContext) {
  FakeCards cards({10, 100});
  cards.shared_card = 0;
  CuDevice device(&cards);
  device.SelectGpuId("yes");
  EXPECT_EQ(device.ActiveGpuId(), 1);
  EXPECT_EQ(cards.num_contexts, 2);
}

// None of them has taken memory when the next one looks.
TEST(CuDeviceTest, JobsSpreadOverTheCardsThatHaveRoom) {
  for (const int32 room : {100, 50}) {
    FakeCards cards({room, 5, room, room});
    std::list<CuDevice> jobs;
    std::vector<int32> counts(4);
    for (int job = 0; job < 9; ++job) {
      jobs.emplace_back(&cards).SelectGpuId("yes");
      ++counts[jobs.back().ActiveGpuId()];
    }
    EXPECT_EQ(counts, std::vector<int32>({3, 0, 3, 3}));
    const int32 vacated = jobs.back().ActiveGpuId();
    jobs.back().Shutdown(CuDevice::kResetContext);
    jobs.emplace_back(&cards).SelectGpuId("yes");
    EXPECT_EQ(jobs.back().ActiveGpuId(), vacated);
  }
}

TEST(CuDeviceTest, TakesAChosenCardAndNoOther) {
  FakeCards cards({100, 1});
  CuDevice device(&cards);
  EXPECT_THROW(device.SelectGpuId("optional", 2), KaldiFatalError);
  device.SelectGpuId("yes", 1);
  EXPECT_EQ(cards.current, 1);
  EXPECT_THROW(device.SelectGpuId("yes", 0), KaldiFatalError);
}

TEST(CuDeviceTest, OnlyOptionalFallsBackToTheCpu) {
  FakeCards none({}), busy({-1, -1});
  for (GpuRuntime *runtime : std::vector<GpuRuntime *>{nullptr, &none, &busy}) {
    CuDevice device(runtime);
    EXPECT_THROW(device.SelectGpuId("yes"), KaldiFatalError);
    EXPECT_THROW(device.SelectGpuId("maybe"), KaldiFatalError);
    device.SelectGpuId("optional");
    EXPECT_FALSE(device.Enabled());
  }
  EXPECT_THROW(CuDevice(&none).SelectGpuId("wait"), KaldiFatalError);
}

}  // namespace

}  // namespace cortado
}  // namespace kaldi
