#include "util/thread-pool.h"

#include "testing/expect-error.h"

namespace kaldi {
inline namespace cortado {

namespace {

TEST(ThreadPoolTest, NestedLoopsVisitEachIndexOnce) {
  ThreadPool pool(3);
  std::vector<int> visits(400);
  pool.ParallelFor(20, [&](size_t i) {
    pool.ParallelFor(20, [&](size_t j) { ++visits[20 * i + j]; });
  });
  EXPECT_EQ(visits, std::vector<int>(400, 1));
}

TEST(ThreadPoolTest, ResultsAndErrorsReachTheCaller) {
  ThreadPool pool(2);
  const auto fail_at_five = [](size_t i) {
    if (i == 5) KALDI_ERR << "Five.";
  };
  KALDI_EXPECT_ERROR(pool.ParallelFor(9, fail_at_five), "Five.");
  EXPECT_EQ(pool.Submit([] { return 7; }).get(), 7);
}

TEST(ThreadPoolTest, TasksThatWaitForEachOtherGetAThreadEach) {
  ThreadPool pool(3);
  std::promise<void> last;
  const std::shared_future<void> last_ran = last.get_future();
  auto first = pool.Submit([last_ran] { last_ran.wait(); });
  auto second = pool.Submit([last_ran] { last_ran.wait(); });
  pool.Submit([&] { last.set_value(); });
  EXPECT_EQ(first.wait_for(std::chrono::seconds(30)),
            std::future_status::ready);
}

TEST(BoundedQueueTest, DrainsBeforeReportingItsError) {
  BoundedQueue<int> queue(2);
  std::thread producer([&] {
    for (int i = 0; i < 50; ++i) queue.Push(i);
    queue.Close(std::make_exception_ptr(std::runtime_error("")));
  });
  for (int i = 0; i < 50; ++i) EXPECT_EQ(queue.Pop(), i);
  EXPECT_THROW(queue.Pop(), std::runtime_error);
  producer.join();
  EXPECT_FALSE(queue.Push(0));
}

}  // namespace

}  // namespace cortado
}  // namespace kaldi
