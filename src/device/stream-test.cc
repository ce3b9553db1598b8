#include "device/stream.h"

#include <numeric>
#include <thread>

#include "device/cu-device.h"
#include "device/device-buffer.h"
#include "testing/on-each-device.h"

namespace kaldi {
inline namespace cortado {

namespace {

std::vector<int32> Count(size_t size) {
  std::vector<int32> values(size);
  std::iota(values.begin(), values.end(), 1);
  return values;
}

using StreamTest = OnEachDevice;

TEST_P(StreamTest, CopiesAndFills) {
  const std::vector<int32> values = Count(100000);
  const DeviceBuffer<int32> first(stream(), values, "test");
  const DeviceBuffer<int32> second(stream(), values.size(), "test");
  stream().Copy(second.Data(), first.Data(), values.size() * sizeof(int32));
  first.SetZero();
  EXPECT_EQ(second.ToHost(), values);
  EXPECT_EQ(first.ToHost(), std::vector<int32>(values.size()));
  EXPECT_TRUE(DeviceBuffer<int32>(stream(), 0, "test").ToHost().empty());
}

TEST_P(StreamTest, EventsOrderStreamsAndTheHost) {
  const Stream other(GetParam(), Stream::kHighPriority);
  constexpr size_t kSize = 1 << 24;
  const DeviceBuffer<uint8> buffer(stream(), kSize, "test");
  const PinnedBuffer<uint8> last(GetParam(), 1);
  Event done;
  EXPECT_TRUE(done.Reached());
  for (uint8 value = 1; value <= 20; ++value)
    stream().FillBytes(buffer.Data(), value, kSize);
  other.RunAfter(stream());
  other.Download(last.Data(), buffer.Data() + kSize - 1, 1);
  done.Record(other);
  done.Wait();
  EXPECT_TRUE(done.Reached());
  EXPECT_EQ(*last.Data(), 20);
}

TEST_P(StreamTest, ReplayedWorkSeesNewDataAndJoinsForks) {
  const Stream side(GetParam());
  const DeviceBuffer<int32> in(stream(), 1, "test"), out(stream(), 2, "test");
  ReplayedWork work;
  int32 num_calls = 0;
  for (int32 value = 1; value <= 5; ++value) {
    stream().Upload(in.Data(), &value, sizeof value);
    work.Run(stream(), [&] {
      ++num_calls;
      side.RunAfter(stream());
      side.Copy(out.Data() + 1, in.Data(), sizeof(int32));
      stream().Copy(out.Data(), in.Data(), sizeof(int32));
      stream().RunAfter(side);
    });
    EXPECT_EQ(out.ToHost(), std::vector<int32>(2, value));
  }
  EXPECT_EQ(num_calls, stream().OnGpu() ? 2 : 5);
}

TEST_P(StreamTest, SurvivesAnErrorWhileRecording) {
  const DeviceBuffer<uint8> buffer(stream(), 1, "test");
  const auto fill = [&] { stream().FillBytes(buffer.Data(), 7, 1); };
  ReplayedWork work;
  work.Run(stream(), fill);
  EXPECT_THROW(work.Run(stream(), [] { KALDI_ERR << "planned"; }),
               KaldiFatalError);
  buffer.SetZero();
  work.Run(stream(), fill);
  EXPECT_EQ(buffer.ToHost()[0], 7);
}

TEST_P(StreamTest, AnyThreadMayUseIt) {
  const std::vector<int32> values = Count(1000);
  std::vector<int32> copy;
  std::thread([&] {
    copy = DeviceBuffer<int32>(stream(), values, "test").ToHost();
  }).join();
  EXPECT_EQ(copy, values);
}

TEST_P(StreamTest, ExhaustionIsAnErrorThatLeavesItUsable) {
  EXPECT_THROW(stream().Allocate(size_t{1} << 60, "test"), KaldiFatalError);
  EXPECT_EQ(DeviceBuffer<int32>(stream(), Count(3), "test").ToHost(), Count(3));
}

KALDI_TEST_ON_EACH_DEVICE(StreamTest);

using ShutdownTest = OnEachDevice;

TEST_P(ShutdownTest, OldHandlesAreRefusedAndTheGpuCanBeSelectedAgain) {
  CuDevice &device = CuDevice::Instantiate();
  for (const auto fate : {CuDevice::kKeepContext, CuDevice::kResetContext}) {
    const Stream old(DeviceKind::kGpu);
    const DeviceBuffer<int32> stale(old, Count(3), "test");
    device.Shutdown(fate);
    EXPECT_FALSE(device.Enabled());
    device.SelectGpuId("yes");
    EXPECT_THROW(stale.ToHost(), KaldiFatalError);
    EXPECT_EQ(device.Allocator().Stats().held_bytes, 0u);
    const Stream fresh(DeviceKind::kGpu);
    EXPECT_EQ(DeviceBuffer<int32>(fresh, Count(3), "test").ToHost(), Count(3));
  }
}

KALDI_TEST_ON_GPU(ShutdownTest);

}  // namespace

}  // namespace cortado
}  // namespace kaldi

// A test here exhausts memory, which AddressSanitizer would take for a fault.
extern "C" const char *__asan_default_options() {
  return "allocator_may_return_null=1";
}
