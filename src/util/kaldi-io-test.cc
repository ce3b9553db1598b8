#include "util/kaldi-io.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <iterator>

#include "base/random.h"
#include "testing/expect-error.h"
#include "testing/scratch-dir.h"
#include "util/program.h"

namespace kaldi {
inline namespace cortado {

namespace {

std::string ReadAll(const std::string &rxfilename) {
  std::string contents;
  ReadFrom(rxfilename, [&](std::istream &is) {
    contents.assign(std::istreambuf_iterator<char>(is), {});
  });
  return contents;
}

void WriteAll(const std::string &wxfilename, const std::string &contents) {
  WriteTo(wxfilename, [&](std::ostream &os) { os << contents; });
}

std::string RandomLetters(size_t size, Rng *rng) {
  std::string letters(size, 0);
  for (char &letter : letters) letter = static_cast<char>(rng->Int('a', 'z'));
  return letters;
}

// From a byte to several buffers.
size_t RandomSize(Rng *rng) { return rng->Int(1, 1 << rng->Int(0, 18)); }

TEST(KaldiIoTest, TransfersOfAnySizeKeepEveryByte) {
  const ScratchDir dir;
  Rng rng(1);
  const std::string path = dir.Path("file"),
                    data = RandomLetters(2 << 20, &rng);
  for (const bool piped : {false, true}) {
    Output output(piped ? "| cat >" + path : path);
    for (size_t at = 0, size = 0; at < data.size(); at += size) {
      ASSERT_EQ(output.Stream().tellp(), static_cast<int64>(at));
      output.Stream() << data.substr(at, size = RandomSize(&rng));
    }
    output.Close();

    Input input(piped ? "cat " + path + " |" : path);
    for (size_t at = 0; at < data.size();) {
      std::string piece(std::min(RandomSize(&rng), data.size() - at), 0);
      ReadBytes(input.Stream(), piece.data(), piece.size());
      ASSERT_TRUE(data.compare(at, piece.size(), piece) == 0) << at;
      at += piece.size();
      ASSERT_EQ(input.Stream().unget().get(), piece.back());
    }
    EXPECT_EQ(input.Stream().peek(), EOF);
    input.Close();
  }
}

TEST(KaldiIoTest, SeeksAnywhereInAFile) {
  const ScratchDir dir;
  Rng rng(2);
  const std::string data = RandomLetters(300000, &rng);
  Input input(dir.Write("file", data) + ":1234");
  for (int32 i = 0, at = 1234; i < 300; ++i) {
    ASSERT_EQ(input.Stream().tellg(), at);
    ASSERT_EQ(input.Stream().get(), data[at]);
    at = std::clamp(at + rng.Int(-1, 1) * static_cast<int32>(RandomSize(&rng)),
                    0, 299999);
    input.Stream().seekg(at);
  }
}

TEST(KaldiIoTest, NamesWhatCannotBeOpened) {
  const ScratchDir dir;
  KALDI_EXPECT_ERROR(ReadAll(dir.Path("absent")), "absent: No such file");
  KALDI_EXPECT_ERROR(ReadAll(dir.Path("")), "directory");
  KALDI_EXPECT_ERROR(ReadAll("ark:file"), "Expected a filename");
  KALDI_EXPECT_ERROR(WriteAll(dir.Path("absent/file"), "x"), "absent/file");
}

TEST(KaldiIoTest, AFailedCommandIsAnError) {
  KALDI_EXPECT_ERROR(ReadAll("echo whole; exit 3 |"), "status 3");
  KALDI_EXPECT_ERROR(ReadAll("kill -9 $$ |"), "signal 9");
  KALDI_EXPECT_ERROR(ReadKaldiObject<int32>("exit 4 |"), "status 4");
  KALDI_EXPECT_ERROR(WriteAll("| cat >/dev/null; exit 5", "x"), "status 5");
}

TEST(KaldiIoTest, ACommandThatWeStopReadingHasNotFailed) {
  EXPECT_EQ(ReadKaldiObject<int32>("yes 7 |"), 7);
}

TEST(KaldiIoTest, AFullDiskIsAnError) {
  KALDI_EXPECT_ERROR(WriteAll("/dev/full", "x"), "/dev/full: No space");
}

TEST(KaldiIoTest, AReaderThatLeavesIsAnErrorNotASignal) {
  EXPECT_EQ(RunProgram([] {
              KALDI_EXPECT_ERROR(WriteAll("| true", std::string(4 << 20, 'x')),
                                 "Broken pipe");
              return 0;
            }),
            0);
}

TEST(KaldiIoTest, TheOldFileStaysUntilTheNewIsComplete) {
  const ScratchDir dir;
  const std::string path = dir.Write("model", "old");
  Output(path).Stream() << "abandoned" << std::flush;
  EXPECT_EQ(dir.Read("model"), "old");
  EXPECT_EQ(ReadAll("ls -A " + dir.Path("") + " |"), "model\n");
}

TEST(KaldiIoTest, AWriterThatIsKilledLeavesTheOldFile) {
  const ScratchDir dir;
  const std::string path = dir.Path("model");
  WriteAll(path, "old");
  const auto die_half_way = [](std::ostream &os) {
    os << std::string(1 << 20, 'x') << std::flush;
    std::raise(SIGKILL);
  };
  EXPECT_EXIT(WriteTo(path, die_half_way), ::testing::KilledBySignal(SIGKILL),
              "");
  EXPECT_EQ(ReadAll(path), "old");
}

TEST(KaldiIoTest, ReplacingKeepsLinksAndPermissions) {
  const ScratchDir dir;
  const std::string path = dir.Write("model", "old");
  ASSERT_EQ(chmod(path.c_str(), 0640), 0);
  ASSERT_EQ(symlink("model", dir.Path("link").c_str()), 0);
  WriteAll(dir.Path("link"), "new");
  EXPECT_EQ(dir.Read("model"), "new");
  struct stat status {};
  ASSERT_EQ(stat(path.c_str(), &status), 0);
  EXPECT_EQ(status.st_mode & 0777, 0640u);
}

TEST(KaldiIoTest, AnArchiveDoesNotOverwriteAnOpenInput) {
  const ScratchDir dir;
  const Input input(dir.Write("ark", "old"));
  Output output(dir.Path("ark"), Output::kAsWritten);
  output.Stream() << "new";
  KALDI_EXPECT_ERROR(output.Close(), "also an input");
  EXPECT_EQ(dir.Read("ark"), "old");
}

}  // namespace

}  // namespace cortado
}  // namespace kaldi
