#include "base/io-funcs.h"

#include <cmath>
#include <limits>

#include "base/number-text.h"
#include "base/random.h"
#include "testing/expect-error.h"

namespace kaldi {
inline namespace cortado {

namespace {

using namespace std::string_literals;

template <typename T>
std::string Written(T value, bool binary) {
  std::ostringstream os;
  InitKaldiOutputStream(os, false);
  WriteBasicType(os, binary, value);
  return os.str();
}

template <typename T>
T Parsed(const std::string &bytes, bool binary) {
  std::istringstream is(bytes);
  return ReadBasicType<T>(is, binary);
}

TEST(BasicTypeTest, BinaryNumbersCarryTheirSizeAndSign) {
  EXPECT_EQ(Written<int32>(-2, true), "\x04\xfe\xff\xff\xff");
  EXPECT_EQ(Written<uint16>(258, true), "\xfe\x02\x01");
  EXPECT_EQ(Written(1.0f, true), "\x04\0\0\x80\x3f"s);
  EXPECT_EQ(Written(true, true), "T");
}

TEST(BasicTypeTest, TextHasSevenDigits) {
  EXPECT_EQ(Written(1.0f / 3, false), "0.3333333 ");
  EXPECT_EQ(Written(1e-5, false), "1e-05 ");
  EXPECT_EQ(Written<int8>(-3, false), "-3 ");
}

TEST(BasicTypeTest, RandomIntegersSurviveBothForms) {
  Rng rng(1);
  for (int i = 0; i < 200; ++i) {
    const auto value = static_cast<int64>(rng.Bits()) >> rng.Int(0, 63);
    for (const bool binary : {false, true})
      EXPECT_EQ(Parsed<int64>(Written(value, binary), binary), value);
  }
}

TEST(BasicTypeTest, PrecisionsReadEachOther) {
  EXPECT_EQ(Parsed<float>(Written(0.25, true), true), 0.25f);
  EXPECT_EQ(Parsed<double>(Written(0.25f, true), true), 0.25);
}

TEST(BasicTypeTest, ReadsInfinitiesNanAndUnderflow) {
  EXPECT_EQ(Parsed<float>("-Infinity", false),
            -std::numeric_limits<float>::infinity());
  EXPECT_TRUE(std::isnan(Parsed<float>("-nan", false)));
  EXPECT_EQ(Parsed<float>("1e-60", false), 0.0f);
}

TEST(BasicTypeTest, RefusesWhatDoesNotFit) {
  KALDI_EXPECT_ERROR(Parsed<int32>("2147483648", false), "'2147483648'");
  KALDI_EXPECT_ERROR(Parsed<float>("1.5x", false), "'1.5x'");
  KALDI_EXPECT_ERROR(Parsed<int32>(Written<int64>(1, true), true),
                     "size byte 8");
  KALDI_EXPECT_ERROR(Parsed<int32>("\x04\x01", true), "truncated");
}

TEST(TokenTest, PeeksPastTheBracketWithoutConsuming) {
  std::istringstream is("  <Dim> </Dim>");
  EXPECT_EQ(PeekToken(is, false), 'D');
  EXPECT_EQ(ReadToken(is, false), "<Dim>");
  KALDI_EXPECT_ERROR(ExpectToken(is, false, "<Other>"), "'</Dim>'");
  KALDI_EXPECT_ERROR(ReadToken(is, false), "truncated");
}

TEST(TokenTest, RefusesToWriteWhitespace) {
  std::ostringstream os;
  KALDI_EXPECT_ERROR(WriteToken(os, true, "two words"), "'two words'");
}

TEST(IntegerVectorTest, HasKaldisLayout) {
  std::stringstream text, binary;
  WriteIntegerPairVector(text, false, {{1, -2}, {3, 4}});
  EXPECT_EQ(text.str(), "[ 1,-2 3,4 ]\n");
  std::vector<std::pair<int32, int32>> pairs;
  ReadIntegerPairVector(text, false, &pairs);
  EXPECT_EQ(pairs, (decltype(pairs){{1, -2}, {3, 4}}));
  WriteIntegerVector(binary, true, {7});
  EXPECT_EQ(binary.str(), "\x04\x01\0\0\0\x07\0\0\0"s);
}

TEST(IntegerVectorTest, AnAbsurdLengthAllocatesLittle) {
  std::istringstream is("\x04\xff\xff\xff\x7f....");
  std::vector<int32> values;
  KALDI_EXPECT_ERROR(ReadIntegerVector(is, true, &values), "truncated");
  EXPECT_LE(values.capacity() * sizeof(int32), 16u << 20);
}

TEST(NumberTextTest, FormatsAsPrintfDoes) {
  Rng rng(2);
  for (int i = 0; i < 1000; ++i) {
    const double value = std::ldexp(rng.Gauss(), rng.Int(-40, 40));
    char expected[32];
    std::snprintf(expected, sizeof(expected), "%.7g", value);
    std::string text;
    AppendReal(value, 7, &text);
    EXPECT_EQ(text, expected);
  }
}

TEST(ErrorTest, ContextsNest) {
  const auto fail = [] {
    try {
      KALDI_ERR << "Inner " << 1 << ".";
    } catch (const std::exception &) {
      RethrowWithContext("Outer");
    }
  };
  KALDI_EXPECT_ERROR(fail(), "Outer: Inner 1.");
}

TEST(ErrorTest, QuotedBytesDoNotHideTheRemedy) {
  const auto fail = [] {
    try {
      KALDI_ERR << "Bad '" << '\0' << "\x1b'; mend it.";
    } catch (const std::exception &) {
      RethrowWithContext(std::string("a\0b", 3));
    }
  };
  KALDI_EXPECT_ERROR(fail(), R"(a\x00b: Bad '\x00\x1b'; mend it.)");
}

TEST(ReadArrayTest, AllocatesLittleMoreThanTheInputHolds) {
  constexpr size_t kHeld = 100000;
  std::istringstream is("ab" + std::string(kHeld - 1, 'x') + "z");
  std::vector<char> values;
  is.ignore(2);
  ReadArray(is, kHeld, &values);
  EXPECT_EQ(values.front(), 'x');
  EXPECT_EQ(values.back(), 'z');
  is.seekg(2);
  EXPECT_THROW(ReadArray(is, size_t{1} << 40, &values), KaldiFatalError);
  EXPECT_LE(values.capacity(), 2 * kHeld);
}

TEST(RandomTest, HasTheRightMomentsAndBounds) {
  constexpr int kDraws = 20000;
  Rng rng(3);
  double sum = 0, squares = 0;
  int counts[3] = {};
  for (int i = 0; i < kDraws; ++i) {
    const double value = rng.Gauss();
    sum += value;
    squares += value * value;
    const int32 drawn = rng.Int(-1, 1);
    ASSERT_LE(std::abs(drawn), 1);
    ++counts[drawn + 1];
  }
  EXPECT_NEAR(sum / kDraws, 0, 0.03);
  EXPECT_NEAR(squares / kDraws, 1, 0.04);
  for (const int count : counts) EXPECT_NEAR(count, kDraws / 3.0, 300);
}

}  // namespace

}  // namespace cortado
}  // namespace kaldi
