#include "util/archive-set.h"

#include <gtest/gtest.h>
#include <sys/resource.h>

#include "testing/expect-error.h"
#include "testing/scratch-dir.h"

namespace kaldi {
namespace {

TEST(ArchiveSetTest, WritesMoreArchivesThanMayBeOpen) {
  constexpr int32 kArchives = 2000, kRounds = 5;
  const ScratchDir scratch;
  std::vector<std::string> paths(kArchives);
  for (int32 i = 0; i < kArchives; ++i)
    paths[i] = scratch.Path(std::to_string(i));
  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_NOFILE, &usual), 0);
  const rlimit few{256, usual.rlim_max};
  ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &few), 0);
  // The second replaces the first's files, and writes every other entry.
  for (const size_t buffer_bytes : {1 << 20, 16 * kArchives}) {
    ArchiveSet archives(paths, buffer_bytes);
    for (int32 i = 0; i < kRounds * kArchives; ++i)
      archives.Write(i % kArchives, "key", i);
    archives.Close();
  }
  setrlimit(RLIMIT_NOFILE, &usual);
  for (int32 i = 0; i < kArchives; ++i) {
    int32 expected = i;
    for (const auto &entry : ReadTable<int32>("ark:" + paths[i]))
      ASSERT_EQ(entry.second, std::exchange(expected, expected + kArchives));
    ASSERT_EQ(expected, i + kRounds * kArchives);
  }
}

TEST(ArchiveSetTest, NamesAnArchiveThatCannotBeWritten) {
  ArchiveSet archives({"/dev/full"});
  archives.Write(0, "key", 1);
  KALDI_EXPECT_ERROR(archives.Close(), "/dev/full");
}

}  // namespace
}  // namespace kaldi
