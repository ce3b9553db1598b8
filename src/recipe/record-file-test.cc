#include "recipe/record-file.h"

#include <gtest/gtest.h>

#include <filesystem>

#include "testing/expect-error.h"
#include "testing/scratch-dir.h"
#include "util/ordered-tasks.h"

namespace kaldi {
namespace {

using Numbers = std::vector<int32>;

TEST(RecordFileTest, GivesBackWhatThreadsPutAlsoAfterSaving) {
  const ScratchDir dir;
  RecordFile records = RecordFile::Create(dir.Path(""));
  const auto expected = [](size_t n) {
    return Numbers(n % 3 == 0 ? 0 : n * 50, static_cast<int32>(n));
  };
  ParallelFor(4, 100, [&](size_t n) {
    if (n % 3 != 0) records.Put(n, expected(n));
  });
  EXPECT_TRUE(std::filesystem::is_empty(dir.Path("")));
  records.Save(dir.Path("saved"));
  for (const RecordFile &file :
       {records, RecordFile::Open(dir.Path("saved"))}) {
    for (size_t n = 0; n < 100; ++n) {
      EXPECT_EQ(file.Has(n), n % 3 != 0);
      EXPECT_EQ(file.Get<Numbers>(n), expected(n));
    }
  }
}

TEST(RecordFileTest, SavesNoRecords) {
  const ScratchDir dir;
  RecordFile::Create("").Save(dir.Path("saved"));
  EXPECT_FALSE(RecordFile::Open(dir.Path("saved")).Has(0));
}

TEST(RecordFileTest, NamesAFolderThatItCannotUse) {
  const ScratchDir dir;
  KALDI_EXPECT_ERROR(RecordFile::Create(dir.Path("absent")), "absent");
}

}  // namespace
}  // namespace kaldi
