#include "nnet3plan/nnet-forward.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "cudamatrix/device-matrix.h"
#include "nnet3/nnet-updatable-component.h"
#include "nnet3plan/batched-nnet-stream.h"
#include "nnet3plan/nnet-stream.h"
#include "testing/front-end-samples.h"
#include "testing/nnet-text.h"
#include "testing/on-each-device.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

constexpr int32 kDim = 4, kSubsampling = 3, kFrames = 41, kOutputs = 14;

class ForwardTest : public OnEachDevice {
 protected:
  // The network of nnet_, frame by frame, with the edge frames repeated.
  Matrix<float> Expected() const {
    const auto apply = [this](int32 c, const std::vector<float> &in) {
      const auto &component = *nnet_.GetComponent(c)->As<UpdatableComponent>();
      std::vector<float> out(component.bias_params.View().begin(),
                             component.bias_params.View().end());
      for (int32 r = 0; r < kDim; ++r) {
        for (size_t i = 0; i < in.size(); ++i)
          out[r] += component.linear_params.Row(r)[i] * in[i];
      }
      return out;
    };
    Matrix<float> expected(kOutputs, kDim);
    for (int32 output = 0; output < kOutputs; ++output) {
      std::vector<float> hidden;
      for (const int32 t :
           {output * kSubsampling - 3, output * kSubsampling + 3}) {
        std::vector<float> spliced;
        for (const int32 frame : {t - 1, t + 2}) {
          const Span<const float> row =
              features_.Row(std::clamp(frame, 0, kFrames - 1));
          spliced.insert(spliced.end(), row.begin(), row.end());
        }
        spliced.insert(spliced.end(), ivector_.Row(0).begin(),
                       ivector_.Row(0).end());
        for (const float value : apply(0, spliced))
          hidden.push_back(std::max(value, 0.0f));
      }
      const std::vector<float> scores = apply(2, hidden);
      for (int32 c = 0; c < kDim; ++c)
        expected(output, c) = scores[c] - std::log(options_.priors[c]);
    }
    return expected;
  }

  Rng rng_{3};
  const Matrix<float> features_ = RandomFrames(kFrames, kDim, 0, &rng_);
  const Matrix<float> ivector_ = RandomFrames(1, 2, 0, &rng_);
  const NnetForwardOptions options_{"output",
                                    kSubsampling,
                                    MatmulPrecision::kFloat32,
                                    {0.1f, 0.2f, 0.3f, 0.4f}};
  const Nnet nnet_ = NnetFromConfig(R"(
input-node name=input dim=4
input-node name=ivector dim=2
component name=a type=AffineComponent input-dim=10 output-dim=4
component name=relu type=RectifiedLinearComponent dim=4
component name=b type=TdnnComponent input-dim=4 output-dim=4 time-offsets=-3,3
component-node name=a component=a input=Append(Offset(input,-1), Offset(input,2), ReplaceIndex(ivector,t,0))
component-node name=relu component=relu input=a
component-node name=b component=b input=relu
output-node name=output input=b
)");
};

TEST_P(ForwardTest, ChunksOfAnySizeGiveTheDefinedOutput) {
  NnetForward forward(stream(), nnet_, options_);
  EXPECT_EQ(forward.LeftContext(), 4);
  EXPECT_EQ(forward.RightContext(), 5);
  EXPECT_EQ(forward.OutputsPerChunk(50), 17);
  const DeviceMatrix features(stream(), features_, "test"),
      ivector(stream(), ivector_, "test");
  for (const int32 size : {1, 4, 20}) {
    std::vector<NnetChunk> chunks;
    for (int32 first = 0; first < kOutputs; first += size)
      chunks.push_back({0, kFrames, first * kSubsampling, 0, first,
                        std::min(size, kOutputs - first)});
    const DeviceMatrix output(stream(), kOutputs, kDim, "test");
    forward.Compute(features, ivector, chunks, size, output);
    EXPECT_LT(LargestGap(ToHost(stream(), output), Expected()), 1e-5) << size;
  }
}

TEST_P(ForwardTest, StreamingGivesTheDefinedOutput) {
  for (const int32 frames_per_chunk : {2, 10, 60}) {
    NnetStream network(stream(), nnet_, options_, frames_per_chunk);
    NnetStreamState state;
    Matrix<float> output(kOutputs, kDim);
    for (int32 done = 0; done < kOutputs;) {
      const auto [begin, end] = network.NextInputFrames(state);
      Matrix<float> input(end - begin, kDim);
      for (int32 t = begin; t < end; ++t)
        std::copy_n(features_.RowData(std::clamp(t, 0, kFrames - 1)), kDim,
                    input.RowData(t - begin));
      const Matrix<float> scores =
          network.NextChunkToHost(input, ivector_.Row(0), &state);
      for (int32 r = 0; r < scores.NumRows() && done < kOutputs; ++r)
        std::copy_n(scores.RowData(r), kDim, output.RowData(done++));
    }
    EXPECT_LT(LargestGap(output, Expected()), 1e-5) << frames_per_chunk;
  }
}

TEST_P(ForwardTest, StreamsThatStartAtAnyTimeGiveTheDefinedOutput) {
  constexpr int32 kStreams = 300, kChunkOutputs = 2,
                  kChunks = kOutputs / kChunkOutputs, kMostFrames = 20;
  const auto model = BatchedNnetStream::UploadAndWait(
      stream(), nnet_, options_, kChunkOutputs * kSubsampling, 0);
  BatchedNnetStream network(stream(), model,
                            BatchedNnetStream::TileSize(*model, GetParam()));
  std::vector<BatchedNnetStream::Channel> channels(kStreams);
  const DeviceMatrix ivector(stream(), ivector_, "test"),
      output(stream(), kStreams * kOutputs, kDim, "test");
  for (int32 round = 0; round < 2 * kChunks; ++round) {
    Matrix<float> input(kStreams * kMostFrames, kDim);
    std::vector<BatchedNnetStream::Step> steps;
    for (int32 s = 0; s < kStreams; ++s) {
      const int32 chunk = round - (s % 4 == 0 ? s % kChunks : 0);
      if (chunk < 0 || chunk >= kChunks) continue;
      const auto [begin, end] = network.NextInputFrames(channels[s]);
      for (auto t = static_cast<int32>(begin); t < end; ++t)
        std::copy_n(
            features_.RowData(std::clamp(t, 0, kFrames - 1)), kDim,
            input.RowData(s * kMostFrames + t - static_cast<int32>(begin)));
      steps.push_back({&channels[s], s * kMostFrames, 0,
                       s * kOutputs + chunk * kChunkOutputs, kChunkOutputs});
    }
    network.Compute(DeviceMatrix(stream(), input, "test"), ivector, steps,
                    output);
  }
  const Matrix<float> all = ToHost(stream(), output);
  EXPECT_LT(LargestGap(all.View().RowRange(0, kOutputs), Expected()), 1e-5);
  for (int32 s = 1; s < kStreams; ++s)
    ASSERT_EQ(LargestGap(all.View().RowRange(s * kOutputs, kOutputs),
                         all.View().RowRange(0, kOutputs)),
              0)
        << s;
}

KALDI_TEST_ON_EACH_DEVICE(ForwardTest);

}  // namespace

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
