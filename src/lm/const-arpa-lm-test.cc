#include "lm/const-arpa-lm.h"

#include <gtest/gtest.h>

#include <cstring>
#include <sstream>

#include "base/io-funcs.h"
#include "testing/expect-error.h"

namespace kaldi {
inline namespace cortado {

namespace {

enum Word { kStart = 1, kEnd, kCat, kUnknown, kAbsent };

int32 Bits(float value) {
  int32 bits = 0;
  std::memcpy(&bits, &value, sizeof(bits));
  return bits;
}

// Has the bigrams "<s> cat" and "cat </s>", and the trigram "<s> cat cat".
ConstArpaLm Model(int32 link_to_start_cat) {
  const std::vector<int32> nodes = {
      Bits(-99),    Bits(-0.5f),   1, kCat, link_to_start_cat,  // <s>, at 0
      Bits(-0.25f), Bits(-0.125f), 1, kCat, Bits(-0.75f),       // <s> cat, at 5
      Bits(-1),     Bits(0),       0,                           // </s>, at 10
      Bits(-2),     Bits(-1.5f),   1, kEnd, Bits(-0.375f),      // cat, at 13
      Bits(-8),     Bits(0),       0,                           // <unk>, at 18
  };
  std::stringstream file;
  const auto write_array = [&](const auto &values) {
    file.write(reinterpret_cast<const char *>(values.data()),
               static_cast<int64>(values.size() * sizeof(values[0])));
  };
  file << "<ConstArpaLm> <LmInfo> ";
  for (const int32 value : std::vector<int32>{kStart, kEnd, kUnknown, 3})
    WriteBasicType(file, true, value);
  file << "</LmInfo> <LmStates> ";
  WriteBasicType<int64>(file, true, static_cast<int64>(nodes.size()));
  write_array(nodes);
  file << "</LmStates> <LmUnigram> ";
  WriteBasicType(file, true, 5);
  write_array(std::vector<int64>{0, 1, 11, 14, 19});
  file << "</LmUnigram> <LmOverflow> ";
  WriteBasicType(file, true, 1);
  write_array(std::vector<int64>{6});
  file << "</LmOverflow> </ConstArpaLm> ";
  ConstArpaLm model;
  model.Read(file, true);
  return model;
}

float SentenceCost(ConstArpaLm model, const std::vector<int32> &words) {
  LanguageModel::Step step{model.Start(), 0};
  float cost = 0;
  for (const int32 word : words)
    cost += (step = model.Next(step.nextstate, word).value()).cost;
  return cost + model.Final(step.nextstate);
}

TEST(ConstArpaLmTest, BacksOffThroughNearAndFarLinks) {
  for (const int32 link : {2 * 5 + 1, 1}) {
    EXPECT_EQ(SentenceCost(Model(link), {}), 0.5f + 1);
    EXPECT_EQ(SentenceCost(Model(link), {kCat}), 0.25f + 0.125f + 0.375f);
    EXPECT_EQ(SentenceCost(Model(link), {kCat, kCat, kCat}),
              0.25f + 0.75f + 1.5f + 2 + 0.375f);
    EXPECT_EQ(SentenceCost(Model(link), {kAbsent}), 0.5f + 8 + 1);
  }
}

TEST(ConstArpaLmTest, ALinkOutOfTheArrayIsAnError) {
  KALDI_EXPECT_ERROR(SentenceCost(Model(2001), {kCat}), "corrupt");
  KALDI_EXPECT_ERROR(SentenceCost(Model(-7), {kCat}), "corrupt");
}

}  // namespace

}  // namespace cortado
}  // namespace kaldi
