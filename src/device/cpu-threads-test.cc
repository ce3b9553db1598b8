#include "device/cpu-threads.h"

#include <gtest/gtest.h>

#include <atomic>
#include <thread>

#include "testing/expect-error.h"

namespace kaldi {
inline namespace cortado {

namespace {

constexpr int64 kCostly = 1 << 20;

int NumParts(int32 count, int64 item_cost) {
  std::vector<std::atomic<int>> visits(count);
  std::atomic<int> parts = 0;
  CpuThreads::Share(count, item_cost, [&](int32 first, int32 end) {
    ++parts;
    for (int32 i = first; i < end; ++i) ++visits[i];
  });
  for (const std::atomic<int> &times : visits) EXPECT_EQ(times, 1);
  return parts;
}

TEST(CpuThreadsTest, SharesOnlyCostlyWorkAndOnlyWhileItLives) {
  {
    const CpuThreads threads(3);
    EXPECT_EQ(NumParts(100, kCostly), 3);
    EXPECT_EQ(NumParts(2, kCostly), 2);
    EXPECT_EQ(NumParts(100, 1), 1);
    std::thread([] { EXPECT_EQ(NumParts(100, kCostly), 1); }).join();
    CpuThreads::Share(
        3, kCostly, [](int32, int32) { EXPECT_EQ(NumParts(100, kCostly), 1); });
  }
  EXPECT_EQ(NumParts(100, kCostly), 1);
}

TEST(CpuThreadsTest, ReportsErrors) {
  KALDI_EXPECT_ERROR(CpuThreads(0), "--num-threads");
  const CpuThreads threads(2);
  KALDI_EXPECT_ERROR(CpuThreads::Share(2, kCostly,
                                       [](int32 first, int32) {
                                         if (first == 1)
                                           KALDI_ERR << "the second part";
                                       }),
                     "the second part");
  EXPECT_EQ(NumParts(100, kCostly), 2);
}

}  // namespace

}  // namespace cortado
}  // namespace kaldi
