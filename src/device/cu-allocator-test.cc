#include "device/cu-allocator.h"

#include <gtest/gtest.h>

#include <functional>
#include <future>
#include <map>
#include <sstream>
#include <thread>
#include <vector>

#include "base/kaldi-error.h"
#include "base/random.h"

namespace kaldi {
inline namespace cortado {

namespace {

constexpr size_t kMiB = size_t{1} << 20;

// Hands out addresses with no memory behind them, and never the same twice.
class FakeBackend final : public MemoryBackend {
 public:
  explicit FakeBackend(size_t total) : total_(total) {}

  void *AcquireSegment(size_t bytes) override {
    if (bytes > total_ - held) return nullptr;
    const uintptr_t address = next_;
    next_ += RoundUpToMultiple<size_t>(bytes, 256);
    segments[address] = bytes;
    held += bytes;
    return reinterpret_cast<void *>(address);
  }
  void ReleaseSegment(void *segment, StreamHandle last_user) noexcept override {
    const auto found = segments.find(reinterpret_cast<uintptr_t>(segment));
    ASSERT_NE(found, segments.end());
    held -= found->second;
    segments.erase(found);
    last_users.push_back(last_user);
  }
  Capacity GetCapacity() override { return {total_ - held, total_}; }
  void DrainStream(StreamHandle /*stream*/) noexcept override {
    if (while_draining) while_draining();
  }

  std::function<void()> while_draining;
  std::map<uintptr_t, size_t> segments;
  std::vector<StreamHandle> last_users;
  size_t held = 0;

 private:
  const size_t total_;
  uintptr_t next_ = kMiB;
};

StreamHandle FakeStream(uintptr_t number) {
  return reinterpret_cast<StreamHandle>(8 * (number + 1));
}

TEST(CuAllocatorTest, TakesNothingAheadAndReusesWithinAStream) {
  FakeBackend backend(1024 * kMiB);
  CuMemoryAllocator allocator(&backend, {});
  EXPECT_EQ(backend.held, 0u);
  void *first = allocator.Allocate(20 * kMiB, FakeStream(0), "test");
  allocator.Free(first);
  EXPECT_NE(allocator.Allocate(20 * kMiB, FakeStream(1), "test"), first);
  EXPECT_EQ(allocator.Allocate(20 * kMiB, FakeStream(0), "test"), first);
  EXPECT_EQ(backend.held, 40 * kMiB);
}

TEST(CuAllocatorTest, TheHistoryOutlastsAnOwnersName) {
  FakeBackend backend(1024 * kMiB);
  CuMemoryAllocator allocator(&backend, {});
  std::string name = "first";
  allocator.Free(allocator.Allocate(100, FakeStream(0), name.c_str()));
  name.replace(0, 5, "other");
  allocator.Free(allocator.Allocate(100, FakeStream(0), name.c_str()));
  name.replace(0, 5, "xxxxx");
  std::ostringstream history;
  allocator.DumpHistory(history);
  EXPECT_NE(history.str().find("\tfirst\t"), std::string::npos);
  EXPECT_NE(history.str().find("\tother\t"), std::string::npos);
  EXPECT_EQ(history.str().find("xxxxx"), std::string::npos);
}

TEST(CuAllocatorTest, AFailureKeepsTheReserve) {
  FakeBackend backend(1024 * kMiB);
  CuAllocatorOptions options;
  options.memory_reserve = "100M";
  CuMemoryAllocator allocator(&backend, options);
  backend.held += 800 * kMiB;
  EXPECT_THROW(allocator.Allocate(500 * kMiB, FakeStream(0), "test"),
               KaldiFatalError);
  EXPECT_EQ(allocator.Stats().held_bytes, 100 * kMiB);
}

TEST(CuAllocatorTest, RetiredStreamsGiveUpTheirMemoryAndAreNeverWaitedFor) {
  FakeBackend backend(1024 * kMiB);
  CuMemoryAllocator allocator(&backend, {});
  void *freed = allocator.Allocate(20 * kMiB, FakeStream(0), "test");
  void *survivor = allocator.Allocate(100, FakeStream(0), "test");
  allocator.Free(freed);
  allocator.RetireStream(FakeStream(0));
  EXPECT_EQ(allocator.Allocate(20 * kMiB, FakeStream(1), "test"), freed);
  allocator.Allocate(100, FakeStream(1), "test");
  allocator.Free(survivor);
  allocator.Trim(0);
  EXPECT_EQ(backend.last_users, std::vector<StreamHandle>{nullptr});
}

TEST(CuAllocatorTest, LiveDataMayExceedTheBudgetButTheCacheMayNot) {
  FakeBackend backend(1000 * kMiB);
  CuMemoryAllocator allocator(&backend, {true, 0.1f});
  std::vector<void *> blocks;
  for (int i = 0; i < 10; ++i)
    blocks.push_back(allocator.Allocate(40 * kMiB, FakeStream(0), "test"));
  EXPECT_EQ(backend.held, 400 * kMiB);
  for (void *block : blocks) allocator.Free(block);
  EXPECT_EQ(backend.held, 80 * kMiB);
}

TEST(CuAllocatorTest, WithoutCachingEveryBlockIsASegment) {
  FakeBackend backend(1024 * kMiB);
  CuMemoryAllocator allocator(&backend, {false, 0.5f});
  void *block = allocator.Allocate(1000, FakeStream(0), "test");
  EXPECT_EQ(backend.held, 1024u);
  allocator.Free(block);
  EXPECT_EQ(backend.held, 0u);
}

TEST(CuAllocatorTest, SmallSurvivorsPinNoLargeRegion) {
  FakeBackend backend(8192 * kMiB);
  CuMemoryAllocator allocator(&backend, {});
  std::vector<void *> large;
  for (int i = 0; i < 100; ++i) {
    large.push_back(allocator.Allocate(30 * kMiB, FakeStream(0), "large"));
    allocator.Allocate(4096, FakeStream(0), "small");
  }
  for (void *block : large) allocator.Free(block);
  allocator.Trim(0);
  EXPECT_EQ(backend.held, 2 * kMiB);
}

TEST(CuAllocatorTest, ExhaustionDropsTheCacheThenExplains) {
  FakeBackend backend(100 * kMiB);
  CuMemoryAllocator allocator(&backend, {true, 1.0f});
  allocator.Free(allocator.Allocate(60 * kMiB, FakeStream(0), "cached"));
  void *kept = allocator.Allocate(70 * kMiB, FakeStream(1), "weights");
  try {
    allocator.Allocate(50 * kMiB, FakeStream(1), "scores");
    FAIL() << "the card cannot hold both";
  } catch (const KaldiFatalError &error) {
    for (const char *part : {"requested 50.0 MiB for scores", "live 70.0 MiB",
                             "free on the card 30.0 MiB", "weights 70.0 MiB"})
      EXPECT_NE(std::string(error.what()).find(part), std::string::npos)
          << error.what();
  }
  allocator.Free(kept);
  EXPECT_NE(allocator.Allocate(100 * kMiB, FakeStream(0), "all"), nullptr);
  EXPECT_THROW(allocator.Allocate(SIZE_MAX, FakeStream(0), "absurd"),
               KaldiFatalError);
}

TEST(CuAllocatorTest, RefusesAProportionOutOfRange) {
  FakeBackend backend(kMiB);
  for (const float proportion : {0.0f, -1.0f, 1.5f, NAN})
    EXPECT_THROW(CuMemoryAllocator(&backend, {true, proportion}),
                 KaldiFatalError);
}

// Blocks lie inside a segment, never overlap, and a segment serves one stream.
void CheckRandomHistory(uint64 seed) {
  Rng rng(seed);
  FakeBackend backend(512 * kMiB);
  CuMemoryAllocator allocator(&backend, {seed % 4 != 0, rng.Uniform()});
  std::map<uintptr_t, size_t> live;
  std::map<uintptr_t, int32> stream_of_segment;
  for (int step = 0; step < 1500; ++step) {
    if (!live.empty() && rng.WithProbability(0.45f)) {
      const auto victim = std::next(live.begin(), rng.Bits() % live.size());
      allocator.Free(reinterpret_cast<void *>(victim->first));
      live.erase(victim);
      continue;
    }
    const size_t bytes = rng.Int(1, 1 << rng.Int(1, 26));
    const int32 stream = rng.Int(0, 2);
    uintptr_t address = 0;
    try {
      address = reinterpret_cast<uintptr_t>(
          allocator.Allocate(bytes, FakeStream(stream), "test"));
    } catch (const KaldiFatalError &) {
      ASSERT_LT(backend.GetCapacity().free_bytes, bytes + 256);
      continue;
    }
    ASSERT_EQ(address % 256, 0u);
    const auto segment = std::prev(backend.segments.upper_bound(address));
    ASSERT_LE(address + bytes, segment->first + segment->second);
    ASSERT_EQ(stream_of_segment.emplace(segment->first, stream).first->second,
              stream);
    const auto [block, is_new] = live.emplace(address, bytes);
    ASSERT_TRUE(is_new);
    ASSERT_TRUE(block == live.begin() ||
                std::prev(block)->first + std::prev(block)->second <= address);
    ASSERT_TRUE(std::next(block) == live.end() ||
                address + bytes <= std::next(block)->first);
    ASSERT_EQ(allocator.Stats().held_bytes, backend.held);
  }
  for (const auto &block : live)
    allocator.Free(reinterpret_cast<void *>(block.first));
  EXPECT_EQ(allocator.Stats().live_bytes, 0u);
  EXPECT_LE(backend.held, allocator.BudgetBytes());
  allocator.Trim(0);
  EXPECT_EQ(backend.held, 0u);
}

TEST(CuAllocatorTest, RandomHistoriesKeepTheInvariants) {
  for (uint64 seed = 0; seed < 16; ++seed) {
    SCOPED_TRACE(seed);
    CheckRandomHistory(seed);
  }
}

TEST(CuAllocatorTest, TryingGivesNullAndKeepsTheReserve) {
  FakeBackend backend(1024 * kMiB);
  CuAllocatorOptions options;
  options.memory_reserve = "100M";
  CuMemoryAllocator allocator(&backend, options);
  allocator.SetWaiting(true);
  backend.held += 800 * kMiB;
  EXPECT_EQ(allocator.TryAllocate(500 * kMiB, FakeStream(0), "test"), nullptr);
  EXPECT_EQ(allocator.Stats().held_bytes, 100 * kMiB);
  EXPECT_NE(allocator.TryAllocate(50 * kMiB, FakeStream(0), "test"), nullptr);
}

TEST(CuAllocatorTest, OthersAllocateWhileAFreeAwaitsItsStream) {
  FakeBackend backend(1000 * kMiB);
  CuMemoryAllocator allocator(&backend, {true, 0.1f});
  void *beyond_budget = allocator.Allocate(200 * kMiB, FakeStream(0), "test");
  std::future<void *> other;
  bool was_served = false;
  backend.while_draining = [&] {
    other = std::async(std::launch::async, [&] {
      return allocator.Allocate(100, FakeStream(1), "test");
    });
    was_served =
        other.wait_for(std::chrono::seconds(20)) == std::future_status::ready;
  };
  allocator.Free(beyond_budget);
  EXPECT_TRUE(was_served);
  EXPECT_LE(backend.held, 100 * kMiB);
}

TEST(CuAllocatorTest, ThreadsShareItAndDestructionReleasesLiveBlocks) {
  FakeBackend backend(4096 * kMiB);
  {
    CuMemoryAllocator allocator(&backend, {});
    std::vector<std::thread> threads;
    for (int i = 0; i < 4; ++i)
      threads.emplace_back([&allocator, i] {
        Rng rng(i);
        allocator.Allocate(256, FakeStream(i % 2), "kept");
        for (int step = 0; step < 2000; ++step)
          allocator.Free(allocator.Allocate(rng.Int(1, 1 << 22),
                                            FakeStream(i % 2), "test"));
      });
    for (std::thread &thread : threads) thread.join();
    EXPECT_EQ(allocator.Stats().live_bytes, 4 * 256u);
    EXPECT_EQ(allocator.Stats().num_allocations, 4 * 2001);
  }
  EXPECT_EQ(backend.held, 0u);
}

}  // namespace

}  // namespace cortado
}  // namespace kaldi
