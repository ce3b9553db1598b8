#include "nnet3train/utterance-splitter.h"

#include <algorithm>

#include <gtest/gtest.h>

#include "testing/expect-error.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

TEST(UtteranceSplitterTest, ChunksFitAndCoverNearlyEveryFrameOnce) {
  Rng rng(1);
  const UtteranceSplitter splitter({5, 6, 1, 2, "140,100,160", 0, 3});
  EXPECT_TRUE(splitter.Split(99, &rng).empty());
  for (int32 num_frames = 100; num_frames < 1200; num_frames += 7) {
    const std::vector<ChunkTimeInfo> chunks = splitter.Split(num_frames, &rng);
    std::vector<float> weights(DivideRoundingUp(num_frames, 3));
    int num_unusual = 0;
    for (const ChunkTimeInfo &chunk : chunks) {
      EXPECT_EQ(chunk.first_frame % 3, 0);
      EXPECT_TRUE(chunk.num_frames == 141 || chunk.num_frames == 102 ||
                  chunk.num_frames == 162);
      num_unusual += chunk.num_frames != 141 ? 1 : 0;
      for (int32 i = 0; i < chunk.num_frames / 3; ++i)
        weights.at(chunk.first_frame / 3 + i) += chunk.output_weights.at(i);
    }
    EXPECT_LE(num_unusual, 2);
    EXPECT_EQ(chunks.front().left_context, 1);
    EXPECT_EQ(chunks.back().right_context, 2);
    const auto num_left_out = std::count(weights.begin(), weights.end(), 0.0f);
    EXPECT_LE(num_left_out, 13);
    EXPECT_EQ(std::count(weights.begin(), weights.end(), 1.0f) + num_left_out,
              weights.size());
  }
}

TEST(UtteranceSplitterTest, NamesABadFlag) {
  KALDI_EXPECT_ERROR(UtteranceSplitter({0, 0, -1, -1, "8,0"}), "--num-frames");
  KALDI_EXPECT_ERROR(UtteranceSplitter({0, 0, -1, -1, "8", 8}),
                     "--num-frames-overlap");
}

TEST(UtteranceSplitterTest, AWholeUtteranceTakesTheNearestSize) {
  const UtteranceSplitter splitter({5, 6, 1, 2, "44,60", 0, 3});
  const ChunkTimeInfo chunk = splitter.Whole(41);
  EXPECT_EQ(chunk.num_frames, 45);
  EXPECT_EQ(chunk.left_context, 1);
  EXPECT_EQ(chunk.right_context, 2);
  EXPECT_EQ(chunk.output_weights, std::vector<float>(15, 1));
  EXPECT_EQ(splitter.Whole(64).num_frames, 60);
  KALDI_EXPECT_ERROR(splitter.Whole(65), "--num-frames is 60");
  EXPECT_EQ(UtteranceSplitter({0, 0, -1, -1, "-1", 0, 3}).Whole(65).num_frames,
            66);
}

}  // namespace

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
