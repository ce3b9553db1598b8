// Networks in half precision beside the same in float, whole and as streams.

#include "cudamatrix/device-matrix.h"
#include "cudamatrix/half-layer.h"
#include "nnet3plan/batched-nnet-stream.h"
#include "testing/front-end-samples.h"
#include "testing/nnet-text.h"
#include "testing/on-each-device.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

constexpr int32 kDim = 10, kSubsampling = 3, kChunks = 4, kChunkOutputs = 5;
constexpr int32 kOutputs = kChunks * kChunkOutputs,
                kFrames = kOutputs * kSubsampling;
constexpr int32 kWidth = 48, kBottleneck = 16, kFactoredLayers = 5;

std::string Node(const std::string &name, const std::string &input,
                 const std::string &component) {
  return "component name=" + name + " type=" + component +
         "\ncomponent-node name=" + name + " component=" + name +
         " input=" + input + "\n";
}

std::string Inputs() {
  return "input-node name=input dim=10\ninput-node name=ivector dim=3\n" +
         Node("first",
              "Append(Offset(input,-1), input, Offset(input,1), "
              "ReplaceIndex(ivector,t,0))",
              "AffineComponent input-dim=33 output-dim=48") +
         Node("sum0", "first", "RectifiedLinearComponent dim=48");
}

std::string FactoredTdnn() {
  std::string config = Inputs();
  for (int32 layer = 1; layer <= kFactoredLayers; ++layer) {
    const std::string n = std::to_string(layer),
                      below = "sum" + std::to_string(layer - 1),
                      stride = layer == 1 ? "1" : "3";
    config +=
        Node("linear" + n, below,
             "TdnnComponent input-dim=48 output-dim=16 use-bias=false "
             "time-offsets=-" +
                 stride + ",0") +
        Node("affine" + n, "linear" + n,
             "TdnnComponent input-dim=16 output-dim=48 time-offsets=0," +
                 stride) +
        Node("relu" + n, "affine" + n, "RectifiedLinearComponent dim=48") +
        Node("norm" + n, "relu" + n, "BatchNormComponent dim=48") +
        Node("drop" + n, "norm" + n,
             "GeneralDropoutComponent dim=48 dropout-proportion=0.1 "
             "continuous=true") +
        Node("sum" + n, "Sum(Scale(0.66, " + below + "), drop" + n + ")",
             "NoOpComponent dim=48");
  }
  return config +
         Node("last", "sum5", "AffineComponent input-dim=48 output-dim=13") +
         "output-node name=output input=last\n";
}

// Halves meet every other kind of operation.
std::string Mixture() {
  return Inputs() +
         Node("wide",
              "Append(Offset(sum0,-3), sum0, IfDefined(Offset(sum0,-6)))",
              "AffineComponent input-dim=144 output-dim=32") +
         Node("squashed", "wide", "SigmoidComponent dim=32") +
         "dim-range-node name=part input-node=wide dim-offset=8 dim=16\n" +
         Node("loop", "Append(squashed, IfDefined(Offset(state,-3)))",
              "AffineComponent input-dim=48 output-dim=16 param-stddev=0.1") +
         Node("state", "loop", "TanhComponent dim=16") +
         Node("mixed", "Append(state, Offset(part,3))",
              "AffineComponent input-dim=32 output-dim=16") +
         Node("bypassed", "Sum(mixed, Offset(state,-3))",
              "NormalizeComponent dim=16") +
         Node("last", "Append(bypassed, Scale(2, part))",
              "AffineComponent input-dim=32 output-dim=24") +
         Node("logs", "last", "LogSoftmaxComponent dim=24") +
         "output-node name=output input=logs\n";
}

std::string AttentionAndGates() {
  return Inputs() +
         Node("heads", "sum0",
              "AffineComponent input-dim=48 output-dim=48 param-stddev=0.05") +
         Node("attends", "heads",
              "RestrictedAttentionComponent num-heads=2 key-dim=4 value-dim=12 "
              "num-left-inputs=2 num-right-inputs=1 time-stride=3") +
         Node("shifted", "attends", "ScaleAndOffsetComponent dim=32") +
         Node("clipped", "shifted", "ClipGradientComponent dim=32") +
         Node("gates", "clipped", "SigmoidComponent dim=32") +
         Node("share", "clipped",
              "SumBlockComponent input-dim=32 output-dim=16") +
         Node("gru", "Append(gates, share, IfDefined(Offset(memory,-3)))",
              "GruNonlinearityComponent cell-dim=16") +
         "dim-range-node name=memory input-node=gru dim-offset=16 dim=16\n" +
         Node("product", "Append(gru, shifted)",
              "ElementwiseProductComponent input-dim=64 output-dim=32") +
         Node("last", "product", "AffineComponent input-dim=32 output-dim=24") +
         Node("cells", "last", "OutputGruNonlinearityComponent cell-dim=8") +
         "output-node name=output input=cells\n";
}

class HalfPrecisionTest : public OnEachDevice {
 protected:
  void SetUp() override {
    OnEachDevice::SetUp();
    if (!IsSkipped() && stream().OnGpu() && !GpuRunsHalfLayers())
      GTEST_SKIP() << "this GPU or build has no half layers";
  }

  // Of the last of `copies` equal chunks.
  Matrix<float> Whole(const Nnet &nnet, MatmulPrecision precision,
                      int32 copies) {
    NnetForward forward(stream(), nnet,
                        {"output", kSubsampling, precision, {}, true});
    const DeviceMatrix output(stream(), copies * kOutputs, forward.OutputDim(),
                              "test");
    std::vector<NnetChunk> chunks;
    for (int32 i = 0; i < copies; ++i)
      chunks.push_back({0, kFrames, 0, 0, i * kOutputs, kOutputs});
    forward.Compute(DeviceMatrix(stream(), features_, "test"),
                    DeviceMatrix(stream(), ivector_, "test"), chunks, kOutputs,
                    output, {6, 0});
    return ToHost(stream(),
                  output.View().RowRange((copies - 1) * kOutputs, kOutputs));
  }

  // Of the last of `copies` equal streams.
  Matrix<float> Streamed(const Nnet &nnet, MatmulPrecision precision,
                         int32 copies) {
    BatchedNnetStream network(stream(), Upload(nnet, precision), 16);
    network.WarmUp();
    std::vector<BatchedNnetStream::Channel> channels(copies);
    const DeviceMatrix output(stream(), copies * kOutputs, network.OutputDim(),
                              "test");
    for (int32 chunk = 0; chunk < kChunks; ++chunk) {
      const auto range = network.NextInputFrames(channels[0]);
      Matrix<float> input(range.Count(), kDim);
      for (int32 r = 0; r < range.Count(); ++r)
        std::copy_n(features_.RowData(std::clamp(
                        static_cast<int32>(range.begin) + r, 0, kFrames - 1)),
                    kDim, input.RowData(r));
      std::vector<BatchedNnetStream::Step> steps;
      for (int32 i = 0; i < copies; ++i)
        steps.push_back({&channels[i], 0, 0,
                         i * kOutputs + chunk * kChunkOutputs, kChunkOutputs});
      network.Compute(DeviceMatrix(stream(), input, "test"),
                      DeviceMatrix(stream(), ivector_, "test"), steps, output);
    }
    return ToHost(stream(),
                  output.View().RowRange((copies - 1) * kOutputs, kOutputs));
  }

  std::shared_ptr<const BatchedNnetStream::Model> Upload(
      const Nnet &nnet, MatmulPrecision precision) {
    return BatchedNnetStream::UploadAndWait(stream(), nnet,
                                            {"output", kSubsampling, precision},
                                            kChunkOutputs * kSubsampling, 6);
  }

  Rng rng_{3};
  const Matrix<float> features_ = RandomFrames(kFrames, kDim, 0, &rng_);
  const Matrix<float> ivector_ = RandomFrames(1, 3, 0, &rng_);
};

TEST_P(HalfPrecisionTest, IsCloseToFloatAndTheSameInAnyBatch) {
  for (const std::string &config :
       {FactoredTdnn(), Mixture(), AttentionAndGates()}) {
    const Nnet nnet = NnetFromConfig(config);
    const Matrix<float> exact = Whole(nnet, MatmulPrecision::kFloat32, 1),
                        whole = Whole(nnet, MatmulPrecision::kFloat16, 1),
                        streamed = Streamed(nnet, MatmulPrecision::kFloat16, 1);
    const double size =
        LargestGap(exact, Matrix<float>(exact.NumRows(), exact.NumCols()));
    EXPECT_LT(LargestGap(Streamed(nnet, MatmulPrecision::kFloat32, 3), exact),
              1e-5 * size);
    EXPECT_GT(LargestGap(whole, exact), 1e-5 * size);
    EXPECT_LT(LargestGap(whole, exact), 4e-3 * size);
    EXPECT_LT(LargestGap(streamed, exact), 4e-3 * size);
    EXPECT_EQ(LargestGap(Whole(nnet, MatmulPrecision::kFloat16,
                               stream().OnGpu() ? 300 : 2),
                         whole),
              0);
    EXPECT_EQ(
        LargestGap(Streamed(nnet, MatmulPrecision::kFloat16, 7), streamed), 0);
  }
}

TEST_P(HalfPrecisionTest, AStreamKeepsOnlyEachLayersOwnContext) {
  // Two input frames, and for each layer a frame of its input and one of its
  // bottleneck. The i-vector is kept for the frames before the chunk.
  constexpr size_t kFloats =
      2 * kDim + kFactoredLayers * (kWidth + kBottleneck);
  const size_t bytes = BatchedNnetStream::ChannelBytes(
      *Upload(NnetFromConfig(FactoredTdnn()), MatmulPrecision::kFloat16));
  EXPECT_LE(bytes, (kFloats + 3) * sizeof(float));
  EXPECT_GE(bytes, (kFloats - kWidth - kBottleneck) * sizeof(float));
}

KALDI_TEST_ON_EACH_DEVICE(HalfPrecisionTest);

}  // namespace

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
