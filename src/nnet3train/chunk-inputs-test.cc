#include "nnet3train/chunk-inputs.h"

#include <gtest/gtest.h>

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

TEST(ChunkInputsTest, DrawsTheIvectorFromTheChunksStartToTheUtterancesEnd) {
  ChunkInputOptions options;
  options.ivector_period = 10;
  const GeneralMatrix features(Matrix<float>(100, 1));
  Matrix<float> ivectors(10, 1);
  for (int32 row = 0; row < 10; ++row) ivectors(row, 0) = row;
  options.compress = false;
  ChunkTimeInfo chunk;
  chunk.first_frame = 35;
  chunk.num_frames = 10;
  chunk.left_context = chunk.right_context = 5;
  Rng rng(1);
  std::vector<int32> counts(10);
  for (int32 draw = 0; draw < 2000; ++draw) {
    const NnetIo drawn =
        ChunkInputs(options, features, &ivectors, chunk, &rng).back();
    ++counts[static_cast<size_t>(drawn.features.ToMatrix()(0, 0))];
  }
  for (int32 row = 0; row < 3; ++row) EXPECT_EQ(counts[row], 0);
  for (int32 row = 3; row < 9; ++row) EXPECT_NEAR(counts[row], 200, 50);
  EXPECT_NEAR(counts[9], 800, 80);
}

}  // namespace

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
