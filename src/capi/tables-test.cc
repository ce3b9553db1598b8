#include <gtest/gtest.h>

#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "capi/cortado.h"
#include "testing/scratch-dir.h"

namespace kaldi {
inline namespace cortado {

namespace {

class CApiTablesTest : public testing::Test {
 protected:
  using Reader = std::unique_ptr<cortado_reader, void (*)(cortado_reader *)>;

  static Reader Open(const std::string &rspecifier, int32_t type,
                     int32_t rank) {
    cortado_reader *reader = nullptr;
    EXPECT_EQ(cortado_reader_open(rspecifier.c_str(), type, rank, &reader), 0)
        << cortado_last_error();
    return {reader, cortado_reader_destroy};
  }

  template <typename T>
  static std::vector<T> First(size_t count, const cortado_array &array) {
    const auto *values = static_cast<const T *>(array.data);
    return {values, values + count};
  }

  static bool ErrorNames(const std::string &text) {
    return std::string(cortado_last_error()).find(text) != std::string::npos;
  }

  const ScratchDir dir_;
};

TEST_F(CApiTablesTest, FloatsComeBackAsDoublesInOrderOrByKey) {
  const std::string archive = dir_.Path("ark"), script = dir_.Path("scp");
  const float values[] = {1, 2, 3, 4, 5, 6.5f};
  const cortado_array wide{values, CORTADO_FLOAT32, 2, {2, 3, 0}},
      tall{values, CORTADO_FLOAT32, 2, {3, 2, 0}};
  cortado_writer *writer = nullptr;
  ASSERT_EQ(cortado_writer_open(("ark,scp:" + archive + ',' + script).c_str(),
                                &writer),
            0);
  EXPECT_EQ(cortado_writer_write(writer, "wide", &wide), 0);
  EXPECT_EQ(cortado_writer_write(writer, "tall", &tall), 0);
  ASSERT_EQ(cortado_writer_close(writer), 0);

  const Reader in_order = Open("ark:" + archive, CORTADO_FLOAT64, 2);
  const char *key = nullptr;
  cortado_array array{};
  for (const char *expected : {"wide", "tall"}) {
    ASSERT_EQ(cortado_reader_next(in_order.get(), &key, &array), 0);
    EXPECT_STREQ(key, expected);
    EXPECT_EQ(First<double>(6, array),
              (std::vector<double>{1, 2, 3, 4, 5, 6.5}));
  }
  EXPECT_EQ(cortado_reader_next(in_order.get(), &key, &array), 0);
  EXPECT_EQ(key, nullptr);

  const Reader by_key = Open("scp:" + script, CORTADO_FLOAT32, 2);
  ASSERT_EQ(cortado_reader_find(by_key.get(), "tall", &array), 0);
  EXPECT_EQ(array.shape[0], 3);
  EXPECT_EQ(array.shape[1], 2);
  ASSERT_EQ(cortado_reader_find(by_key.get(), "absent", &array), 0);
  EXPECT_EQ(array.rank, 0);
}

TEST_F(CApiTablesTest, ADamagedEntryIsAnErrorAfterThoseBeforeIt) {
  const Reader reader = Open(
      "ark:" + dir_.Write("lists", "good 1 2\nbad 3 x\n"), CORTADO_INT32, 1);
  const char *key = nullptr;
  cortado_array array{};
  ASSERT_EQ(cortado_reader_next(reader.get(), &key, &array), 0);
  ASSERT_EQ(array.shape[0], 2);
  EXPECT_EQ(First<int32_t>(2, array), (std::vector<int32_t>{1, 2}));
  EXPECT_EQ(cortado_reader_next(reader.get(), &key, &array), -1);
  EXPECT_TRUE(ErrorNames("bad")) << cortado_last_error();
}

TEST_F(CApiTablesTest, EachThreadHasItsOwnLastError) {
  EXPECT_EQ(cortado_set_option("first-unknown", "1"), -1);
  std::thread([] {
    EXPECT_EQ(cortado_set_option("second-unknown", "1"), -1);
    EXPECT_TRUE(ErrorNames("second-unknown"));
  }).join();
  EXPECT_TRUE(ErrorNames("first-unknown"));
}

TEST_F(CApiTablesTest, NullPointersAndImpossibleShapesAreErrors) {
  cortado_writer *writer = nullptr;
  EXPECT_EQ(cortado_writer_open(nullptr, &writer), -1);
  ASSERT_EQ(cortado_writer_open(("ark:" + dir_.Path("ark")).c_str(), &writer),
            0);
  const int32_t values[] = {1, 2};
  for (const cortado_array &array :
       {cortado_array{values, CORTADO_INT32, 2, {1, 2, 0}},
        cortado_array{values, CORTADO_INT32, 1, {-1, 0, 0}},
        cortado_array{nullptr, CORTADO_INT32, 1, {2, 0, 0}}})
    EXPECT_EQ(cortado_writer_write(writer, "key", &array), -1);
  EXPECT_EQ(cortado_writer_write(writer, "key", nullptr), -1);
  EXPECT_EQ(cortado_writer_close(writer), 0);
  EXPECT_EQ(dir_.Read("ark"), "");
}

}  // namespace

}  // namespace cortado
}  // namespace kaldi
