#include "recognizer/vosk-results.h"

#include <gtest/gtest.h>

namespace kaldi {
inline namespace cortado {

namespace {

TEST(VoskResultsTest, FinalResultsHaveWordsOnlyIfAsked) {
  RecognizedSegment segment;
  EXPECT_EQ(VoskResult(segment, true), "{\n  \"text\" : \"\"\n}");
  segment.text = "a b";
  segment.words = {{"a", 0.03, 1.5, 0.25f}, {"b", 1.5, 86400.0000007}};
  EXPECT_EQ(VoskResult(segment, false), "{\n  \"text\" : \"a b\"\n}");
  EXPECT_EQ(VoskResult(segment, true), R"({
  "result" : [{
      "conf" : 0.250000,
      "end" : 1.500000,
      "start" : 0.030000,
      "word" : "a"
    }, {
      "conf" : 1.000000,
      "end" : 86400.000001,
      "start" : 1.500000,
      "word" : "b"
    }],
  "text" : "a b"
})");
}

TEST(VoskResultsTest, AlternativesReplaceTheText) {
  RecognizedSegment segment;
  segment.alternatives = {{"a", 12.5, {{"a", 1, 2}}}, {"", -3, {}}};
  EXPECT_EQ(VoskResult(segment, true), R"({
  "alternatives" : [{
      "confidence" : 12.500000,
      "result" : [{
          "end" : 2.000000,
          "start" : 1.000000,
          "word" : "a"
        }],
      "text" : "a"
    }, {
      "confidence" : -3.000000,
      "text" : ""
    }]
})");
}

TEST(VoskResultsTest, AnyBytesGiveValidJson) {
  Heard heard;
  heard.partial = "\"\\\x01 é \xff";
  EXPECT_EQ(VoskPartialResult(heard),
            "{\n  \"partial\" : \"\\\"\\\\\\u0001 é \uFFFD\"\n}");
}

}  // namespace

}  // namespace cortado
}  // namespace kaldi
