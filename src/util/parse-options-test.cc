#include "util/parse-options.h"

#include "testing/expect-error.h"
#include "testing/scratch-dir.h"
#include "util/program.h"

namespace kaldi {
inline namespace cortado {

namespace {

class ParseOptionsTest : public ::testing::Test {
 protected:
  ParseOptionsTest() {
    po_.Register("use-energy", &use_energy_, "");
    po_.Register("num-bins", &bins_, "");
    po_.Register("name", &name_, "");
    PrefixedOptions("lattice", &po_).Register("beam", &beam_, "");
    po_.RegisterIgnored("cache-size", 64);
    po_.RegisterUnsupported("leak", 0.1, "leave it out.");
  }

  std::vector<std::string> Parse(std::vector<const char *> words) {
    words.insert(words.begin(), {"bin/program", "--print-args=false"});
    return po_.Arguments(static_cast<int>(words.size()), words.data(), 0, 2);
  }

  ParseOptions po_{"Usage"};
  bool use_energy_ = false;
  int32 bins_ = 23;
  float beam_ = 8;
  std::string name_;
};

TEST_F(ParseOptionsTest, SetsFlagsBeforeTheArguments) {
  EXPECT_EQ(Parse({"--use_energy", "--lattice.beam=1e1", "--name=a=b", "-",
                   "--num-bins=1"}),
            (std::vector<std::string>{"-", "--num-bins=1"}));
  EXPECT_TRUE(use_energy_);
  EXPECT_EQ(beam_, 10);
  EXPECT_EQ(name_, "a=b");
  EXPECT_EQ(bins_, 23);
  EXPECT_TRUE(po_.WasGiven("name") && !po_.WasGiven("num-bins"));
}

TEST_F(ParseOptionsTest, TheCommandLineOverridesConfigFiles) {
  const ScratchDir dir;
  const std::string config =
      "--config=" +
      dir.Write("conf",
                "\xEF\xBB\xBF--num-bins=40  # more\r\n\r\n\t--name=file");
  Parse({"--name=line", config.c_str()});
  EXPECT_EQ(bins_, 40);
  EXPECT_EQ(name_, "line");
}

TEST_F(ParseOptionsTest, ConfigErrorsNameTheFileAndLine) {
  const ScratchDir dir;
  KALDI_EXPECT_ERROR(po_.ReadConfigFile(dir.Write("conf", "\nnum-bins=40\n")),
                     "conf: line 2");
}

TEST_F(ParseOptionsTest, RefusesBadFlags) {
  for (const char *flag :
       {"--other", "--num-bins=1.5", "--num-bins=3000000000",
        "--use-energy=yes", "--lattice.beam=nan", "--name", "--leak=0.2"})
    KALDI_EXPECT_ERROR(Parse({flag}), flag);
  EXPECT_NO_THROW(Parse({"--leak=0.10", "--cache-size=1"}));
}

TEST_F(ParseOptionsTest, ADisabledFlagIsRefused) {
  po_.DisableOption("num_bins");
  KALDI_EXPECT_ERROR(Parse({"--num-bins=1"}), "Invalid option --num-bins");
  KALDI_EXPECT_ERROR(po_.DisableOption("other"), "no option --other");
}

TEST_F(ParseOptionsTest, UsageAndErrorsSetTheExitStatus) {
  const auto status_of = [&](const std::vector<const char *> &words) {
    return RunProgram(
        [&] { return static_cast<int>(Parse(words).size()) + 10; });
  };
  EXPECT_EQ(status_of({"a"}), 11);
  EXPECT_EQ(status_of({"a", "b", "c"}), 1);
  EXPECT_EQ(status_of({"--other"}), 255);
  EXPECT_EQ(status_of({"--help"}), 0);
}

TEST(ProgramTest, ExitHooksRunInReverseEvenAfterAnError) {
  std::string order;
  RunProgram([&]() -> int {
    AddProgramExitHook([&] { order += "first"; });
    AddProgramExitHook([&] { order += "second "; });
    throw std::bad_alloc();
  });
  EXPECT_EQ(order, "second first");
}

}  // namespace

}  // namespace cortado
}  // namespace kaldi
