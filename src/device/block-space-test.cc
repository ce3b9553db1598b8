// The allocator on virtual memory, with the host standing in for the card.

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <sstream>
#include <thread>

#include "base/random.h"
#include "device/cu-allocator.h"
#include "device/host-memory.h"
#include "testing/expect-error.h"
#include "testing/scratch-dir.h"

namespace kaldi {
inline namespace cortado {

namespace {

constexpr size_t kMiB = size_t{1} << 20, kGiB = size_t{1} << 30;

StreamHandle FakeStream(uintptr_t number) {
  return reinterpret_cast<StreamHandle>(8 * (number + 1));
}

// Knows which freed memory still has a stream's work queued on it, and has a
// neighbour.
class WatchedCard final : public HostMemory {
 public:
  using HostMemory::HostMemory;

  void Queue(StreamHandle stream, char *first, size_t bytes) {
    queued_.push_back({stream, first, first + bytes});
  }
  bool IsSafe(StreamHandle stream, const void *first, size_t bytes) const {
    const auto *begin = static_cast<const char *>(first);
    return std::all_of(queued_.begin(), queued_.end(), [&](const Work &work) {
      return work.stream == stream || work.end <= begin ||
             begin + bytes <= work.begin;
    });
  }
  size_t Used() {
    return HostMemory::GetCapacity().total_bytes -
           HostMemory::GetCapacity().free_bytes;
  }

  void DrainStream(StreamHandle stream) noexcept override {
    queued_.erase(
        std::remove_if(queued_.begin(), queued_.end(),
                       [&](const Work &work) { return work.stream == stream; }),
        queued_.end());
  }
  Capacity GetCapacity() override {
    const Capacity capacity = HostMemory::GetCapacity();
    return {capacity.free_bytes - neighbour, capacity.total_bytes};
  }
  bool Map(void *first, size_t bytes) override {
    return bytes <= GetCapacity().free_bytes && HostMemory::Map(first, bytes);
  }
  void Unmap(void *first, size_t bytes) noexcept override {
    EXPECT_TRUE(IsSafe(nullptr, first, bytes));
    HostMemory::Unmap(first, bytes);
  }
  void ReleaseSegment(void *segment, StreamHandle last_user) noexcept override {
    DrainStream(last_user);
    EXPECT_TRUE(IsSafe(nullptr, segment, 1));
    HostMemory::ReleaseSegment(segment, last_user);
  }

  std::atomic<size_t> neighbour{0};

 private:
  struct Work {
    StreamHandle stream;
    const char *begin, *end;
  };
  std::vector<Work> queued_;
};

// Failures leave their histories here.
class BlockSpaceTest : public ::testing::Test {
 protected:
  BlockSpaceTest() { options.history_file = scratch.Path("history"); }

  ScratchDir scratch;
  CuAllocatorOptions options;
};

TEST_F(BlockSpaceTest, UnmapsBetweenLiveBlocksAndGrowsInPlace) {
  WatchedCard card(kGiB);
  CuMemoryAllocator allocator(&card, options);
  EXPECT_EQ(card.Used(), 0u);
  const auto take = [&](size_t mib) {
    return static_cast<char *>(
        allocator.Allocate(mib * kMiB, FakeStream(0), "test"));
  };
  char *low = take(4), *middle = take(200), *high = take(4);
  low[4 * kMiB - 1] = high[0] = 7;
  allocator.Free(middle);
  allocator.Trim(0);
  EXPECT_EQ(card.Used(), 8 * kMiB);
  EXPECT_EQ(low[4 * kMiB - 1] + high[0], 14);
  allocator.Free(high);
  for (const size_t mib : {300, 310, 320}) {
    char *grown = take(mib);
    EXPECT_EQ(card.Used(), (4 + mib) * kMiB);
    allocator.Free(grown);
  }
}

TEST_F(BlockSpaceTest, SmallSurvivorsAmongTwentyGibibytesPinLittle) {
  WatchedCard card(80 * kGiB);
  CuMemoryAllocator allocator(&card, options);
  std::vector<void *> large;
  for (int i = 0; i < 100; ++i) {
    large.push_back(allocator.Allocate(205 * kMiB, FakeStream(0), "large"));
    allocator.Allocate(65536, FakeStream(0), "small");
  }
  for (void *block : large) allocator.Free(block);
  allocator.Trim(0);
  EXPECT_EQ(card.Used(), 8 * kMiB);
}

TEST_F(BlockSpaceTest, GapsAreGivenBackWhenThePeakRises) {
  WatchedCard card(80 * kGiB);
  CuMemoryAllocator allocator(&card, options);
  for (size_t size = kGiB; size < 2 * kGiB; size += 100 * kMiB) {
    void *arena = allocator.Allocate(size, FakeStream(0), "arena");
    allocator.Allocate(4 * kMiB, FakeStream(0), "in its way");
    allocator.Free(arena);
  }
  EXPECT_LT(allocator.Stats().peak_held_bytes,
            allocator.Stats().peak_live_bytes / 100 * 115);
}

TEST_F(BlockSpaceTest, TheLimitIsHardAndTheErrorExplains) {
  WatchedCard card(kGiB);
  options.memory_limit = "100M";
  CuMemoryAllocator allocator(&card, options);
  EXPECT_EQ(allocator.BudgetBytes(), 100 * kMiB);
  allocator.Free(allocator.Allocate(60 * kMiB, FakeStream(0), "cached"));
  allocator.Allocate(70 * kMiB, FakeStream(1), "weights");
  for (const std::string part :
       {"requested 31.0 MiB for scores", "live 70.0 MiB, held 70.0 MiB",
        "free on the card 954.0 MiB", "weights 70.0 MiB",
        "raise --cuda-memory-limit", "The history is in"})
    KALDI_EXPECT_ERROR(allocator.Allocate(31 * kMiB, FakeStream(1), "scores"),
                       part);
  EXPECT_NE(
      scratch.Read("history").find(
          "\tfail\t0x0\t32505856\t0x0\tscores\tdevice/block-space-test.cc:"),
      std::string::npos);
  allocator.Allocate(30 * kMiB, FakeStream(0), "the rest");
  EXPECT_EQ(allocator.Stats().peak_held_bytes, 100 * kMiB);
}

TEST_F(BlockSpaceTest, AReserveServesAllStreamsAndOutlastsTheBudget) {
  WatchedCard card(kGiB);
  options.memory_reserve = "0.5GiB";
  options.memory_proportion = 0.01f;
  CuMemoryAllocator allocator(&card, options);
  card.neighbour = card.GetCapacity().free_bytes;
  std::vector<void *> blocks;
  for (int stream = 0; stream < 4; ++stream)
    blocks.push_back(
        allocator.Allocate(128 * kMiB, FakeStream(stream), "test"));
  for (void *block : blocks) allocator.Free(block);
  EXPECT_EQ(card.Used(), 512 * kMiB);
  options.memory_reserve = "600M";
  KALDI_EXPECT_ERROR(allocator.SetOptions(options),
                     "--cuda-memory-reserve=600M");
  allocator.Trim(0);
  EXPECT_EQ(card.Used(), 0u);
}

TEST_F(BlockSpaceTest, WaitsForANeighbourButNotForEver) {
  WatchedCard card(kGiB);
  options.wait_seconds = 0.1f;
  CuMemoryAllocator allocator(&card, options);
  card.neighbour = 900 * kMiB;
  KALDI_EXPECT_ERROR(allocator.Allocate(200 * kMiB, nullptr, "test"),
                     "--use-gpu=wait");
  allocator.SetWaiting(true);
  KALDI_EXPECT_ERROR(allocator.Allocate(200 * kMiB, nullptr, "test"),
                     "Out of GPU memory");
  EXPECT_EQ(card.Used(), 0u);
  options.wait_seconds = 600;
  allocator.SetOptions(options);
  KALDI_EXPECT_ERROR(
      allocator.Allocate(2 * kGiB, nullptr, "more than the card"),
      "Out of GPU memory");
  std::thread neighbour([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    card.neighbour = 0;
  });
  EXPECT_NE(allocator.Allocate(200 * kMiB, nullptr, "test"), nullptr);
  neighbour.join();
}

TEST_F(BlockSpaceTest, ACaptureKeepsWhatItFreesAndDefersReleases) {
  WatchedCard card(kGiB);
  CuMemoryAllocator allocator(&card, options);
  allocator.Free(allocator.Allocate(600 * kMiB, FakeStream(1), "cached"));
  allocator.BeginCapture();
  void *scratch_block = allocator.Allocate(10 * kMiB, FakeStream(0), "scratch");
  allocator.Free(scratch_block);
  EXPECT_NE(allocator.Allocate(10 * kMiB, FakeStream(0), "other"),
            scratch_block);
  const size_t used = card.Used();
  allocator.Trim(0);
  EXPECT_EQ(card.Used(), used);
  // This fits only once the cache can go.
  std::thread other(
      [&] { allocator.Allocate(900 * kMiB, FakeStream(2), "large"); });
  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  EXPECT_EQ(allocator.EndCapture(), std::vector<void *>{scratch_block});
  other.join();
  EXPECT_EQ(allocator.Stats().live_bytes, 920 * kMiB);
}

TEST_F(BlockSpaceTest, TheFileHasEveryEventAndADumpTheLatest) {
  constexpr int kPairs = 20000;
  WatchedCard card(kGiB);
  std::ostringstream dump;
  {
    CuMemoryAllocator allocator(&card, options);
    allocator.Allocate(300, FakeStream(0), "old", {"here.cc", 12});
    for (int i = 0; i < kPairs; ++i)
      allocator.Free(allocator.Allocate(1, FakeStream(0), "brief"));
    allocator.DumpHistory(dump);
  }
  const std::string file = scratch.Read("history"), latest = dump.str();
  EXPECT_EQ(std::count(file.begin(), file.end(), '\n'), 2 + 2 * kPairs);
  EXPECT_NE(file.find("\t512\t0x8\told\there.cc:12\t512\t2097152\n"),
            std::string::npos);
  EXPECT_LT(latest.size(), file.size());
  EXPECT_LT(latest.find("\tearlier\t"), latest.find("\told\there.cc:12"));
}

struct LiveBlock {
  size_t bytes;
  StreamHandle stream;
  char tag;
};

void CheckRandomHistory(uint64 seed, CuAllocatorOptions options) {
  Rng rng(seed);
  WatchedCard card(512 * kMiB);
  options.memory_proportion = rng.Uniform();
  options.memory_limit = seed % 3 == 0 ? "301M" : "";
  options.memory_reserve = seed % 5 == 0 ? "100M" : "";
  CuMemoryAllocator allocator(&card, options);
  std::map<char *, LiveBlock> live;
  const auto free_one = [&] {
    const auto victim =
        live.extract(std::next(live.begin(), rng.Bits() % live.size()));
    const auto [bytes, stream, tag] = victim.mapped();
    ASSERT_EQ(victim.key()[0], tag);
    ASSERT_EQ(victim.key()[bytes - 1], tag);
    if (stream) card.Queue(stream, victim.key(), bytes);
    allocator.Free(victim.key());
  };
  for (int step = 0; step < 1200; ++step) {
    const StreamHandle stream = FakeStream(rng.Int(0, 2));
    if (!live.empty() && rng.WithProbability(0.45f)) {
      free_one();
    } else if (rng.WithProbability(0.02f)) {
      card.DrainStream(stream);
      allocator.RetireStream(stream);
      for (auto &entry : live)
        if (entry.second.stream == stream) entry.second.stream = nullptr;
    } else if (rng.WithProbability(0.02f)) {
      options.virtual_memory = seed % 4 != 0 || !options.virtual_memory;
      options.memory_reserve.clear();
      allocator.SetOptions(options);
      allocator.Trim(rng.Int(0, 300) * kMiB);
    } else {
      const size_t bytes = rng.Int(1, 1 << rng.Int(1, 27));
      char *address = nullptr;
      try {
        address =
            static_cast<char *>(allocator.Allocate(bytes, stream, "test"));
      } catch (const KaldiFatalError &) {
        ASSERT_GT(card.Used() + bytes + 2 * kMiB,
                  std::min(512 * kMiB, options.LimitBytes()));
        continue;
      }
      ASSERT_EQ(reinterpret_cast<uintptr_t>(address) % 256, 0u);
      ASSERT_TRUE(card.IsSafe(stream, address, bytes));
      const auto [block, is_new] =
          live.insert({address, {bytes, stream, static_cast<char>(step)}});
      ASSERT_TRUE(is_new);
      ASSERT_TRUE(block == live.begin() ||
                  std::prev(block)->first + std::prev(block)->second.bytes <=
                      address);
      ASSERT_TRUE(std::next(block) == live.end() ||
                  address + bytes <= std::next(block)->first);
      for (size_t i = 0; i < bytes; i += 8 * kMiB)
        address[i] = block->second.tag;
      address[bytes - 1] = block->second.tag;
    }
    ASSERT_EQ(allocator.Stats().held_bytes, card.Used());
    ASSERT_LE(card.Used(), options.LimitBytes());
  }
  while (!live.empty()) free_one();
  EXPECT_EQ(allocator.Stats().live_bytes, 0u);
  EXPECT_LE(card.Used(), allocator.BudgetBytes());
  allocator.Trim(0);
  EXPECT_EQ(card.Used(), 0u);
}

TEST_F(BlockSpaceTest, RandomHistoriesKeepTheInvariants) {
  for (uint64 seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    CheckRandomHistory(seed, options);
  }
}

// Sizes this close share a list, of which only the first few are examined.
TEST_F(BlockSpaceTest, NearlyEqualSizesNeverFailOnARoomyCard) {
  for (uint64 seed = 0; seed < 30; ++seed) {
    Rng rng(seed);
    HostMemory card(80 * kGiB);
    options.virtual_memory = seed % 5 != 0;
    CuMemoryAllocator allocator(&card, options);
    std::vector<void *> blocks(200);
    const int32 least = 1 << rng.Int(14, 24);
    for (int step = 0; step < 5000; ++step) {
      const int32 slot = rng.Int(0, 199);
      allocator.Free(std::exchange(blocks[slot], nullptr));
      if (step % 1000 >= 600) continue;
      ASSERT_NO_THROW(blocks[slot] =
                          allocator.Allocate(rng.Int(least, least + least / 33),
                                             FakeStream(slot % 3), "test"))
          << seed;
    }
  }
}

TEST_F(BlockSpaceTest, AFitThatTheListsHideIsStillFound) {
  constexpr size_t kSize = 128 * kMiB;
  HostMemory card(80 * kGiB);
  CuMemoryAllocator allocator(&card, options);
  std::vector<void *> smaller;
  for (int i = 0; i < 20; ++i) {
    smaller.push_back(allocator.Allocate(kSize, FakeStream(0), "test"));
    allocator.Allocate(2 * kMiB, FakeStream(0), "between");
  }
  void *fit = allocator.Allocate(kSize + 2 * kMiB, FakeStream(0), "test");
  allocator.Free(fit);
  for (void *block : smaller) allocator.Free(block);
  EXPECT_EQ(allocator.Allocate(kSize + 2 * kMiB, FakeStream(0), "test"), fit);
}

TEST_F(BlockSpaceTest, ThreadsShareItThroughExhaustionAndCaptures) {
  HostMemory card(128 * kMiB);
  {
    CuMemoryAllocator allocator(&card, options);
    std::atomic<int64> num_served{0};
    const auto work = [&](int number) {
      Rng rng(number);
      for (int step = 0; step < 500; ++step) {
        const bool captures = step % 100 == number;
        if (captures) allocator.BeginCapture();
        try {
          auto *block = static_cast<volatile int *>(allocator.Allocate(
              rng.Int(4, 1 << rng.Int(3, 27)), FakeStream(number % 2), "test"));
          ++num_served;
          *block = number;
          std::this_thread::yield();
          EXPECT_EQ(int{*block}, number);
          allocator.Free(const_cast<int *>(block));
        } catch (const KaldiFatalError &) {
          allocator.Trim(0);
        }
        if (!captures) continue;
        for (void *block : allocator.EndCapture()) allocator.Free(block);
      }
    };
    std::vector<std::thread> threads;
    for (int number = 0; number < 4; ++number)
      threads.emplace_back(work, number);
    for (std::thread &thread : threads) thread.join();
    EXPECT_EQ(allocator.Stats().num_allocations, num_served);
    EXPECT_GT(num_served, 1500);
    EXPECT_EQ(allocator.Stats().live_bytes, 0u);
  }
  EXPECT_EQ(card.GetCapacity().free_bytes, 128 * kMiB);
}

TEST(AllocatorOptionsTest, SizesTakeUnitsAndRefuseTheRest) {
  CuAllocatorOptions options;
  EXPECT_EQ(options.LimitBytes(), SIZE_MAX);
  for (const char *size :
       {"1.5G", "1.5 GiB", "1536mb", "1572864K", "1610612736"}) {
    options.memory_limit = size;
    EXPECT_EQ(options.LimitBytes(), 1536 * kMiB) << size;
  }
  for (const char *size :
       {"4096", "-1G", "G", "4X", "4GG", "1.2.3G", "9999999999T"}) {
    options.memory_limit = size;
    KALDI_EXPECT_ERROR(options.Check(), "--cuda-memory-limit");
  }
  options.memory_limit = "1G";
  options.memory_reserve = "2G";
  KALDI_EXPECT_ERROR(options.Check(), "--cuda-memory-reserve");
}

}  // namespace

}  // namespace cortado
}  // namespace kaldi
