// Training in bfloats follows training in floats.

#include <cmath>
#include <sstream>

#include "base/random.h"
#include "nnet3/nnet-nnet.h"
#include "nnet3plan/device-nnet.h"
#include "nnet3plan/nnet-runner.h"
#include "testing/front-end-samples.h"
#include "testing/nnet-text.h"
#include "testing/on-each-device.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

// A line is "NAME TYPE-AND-KEYS < DESCRIPTOR", and the last is the output. The
// functions are smooth, since rounding would flip some rectifiers.

// Terms that are shifted, splices, a fused bypass, and an odd output.
constexpr const char *kFactored = R"(
a NaturalGradientAffineComponent input-dim=18 output-dim=48 < input
b TanhComponent dim=48 < a
c TdnnComponent input-dim=48 output-dim=16 time-offsets=-1,0 use-bias=false < b
d TdnnComponent input-dim=16 output-dim=48 time-offsets=0,1 < c
e TanhComponent dim=48 < d
f BatchNormComponent dim=48 < e
g GeneralDropoutComponent dim=48 dropout-proportion=0.2 continuous=true < f
h NoOpComponent dim=48 < Sum(Scale(0.66, b), g)
i TdnnComponent input-dim=48 output-dim=7 time-offsets=-1,0,1 use-bias=false < h
)";

// Readers that take only floats, alone and beside others.
constexpr const char *kMixed = R"(
a LinearComponent input-dim=18 output-dim=24 < input
b NormalizeComponent dim=24 < a
c SigmoidComponent dim=24 < a
d LinearComponent input-dim=24 output-dim=16 < c
e NormalizeComponent dim=24 < c
f LinearComponent input-dim=64 output-dim=16 < Append(b, Offset(d, 1), e)
g LogSoftmaxComponent dim=16 < f
)";

// Two activations of one tensor, and a recurrence.
constexpr const char *kRecurrent = R"(
a AffineComponent input-dim=18 output-dim=16 < input
b TanhComponent dim=16 < a
c SigmoidComponent dim=16 < a
d NaturalGradientAffineComponent input-dim=48 output-dim=16 < Append(b, c, IfDefined(Offset(e, -3)))
e TanhComponent dim=16 < Sum(d, b)
f LinearComponent input-dim=16 output-dim=8 < e
g BatchNormComponent dim=8 < f
)";

// Filters singly and in runs, and too few of them for bfloats.
constexpr const char *kConvolutional = R"(
a TimeHeightConvolutionComponent time-offsets=-1,0,1 height-offsets=-1,0,1 num-filters-in=3 num-filters-out=8 height-in=6 height-out=6 < input
b TanhComponent dim=48 < a
c BatchNormComponent dim=48 block-dim=8 < b
d TimeHeightConvolutionComponent time-offsets=-1,0,1 height-offsets=-1,0,1 num-filters-in=8 num-filters-out=16 height-in=6 height-out=3 height-subsample-out=2 < c
e TimeHeightConvolutionComponent time-offsets=-1,0,1 height-offsets=-1,0,1 num-filters-in=16 num-filters-out=5 height-in=3 height-out=3 < d
)";

Nnet NnetOf(const char *layers) {
  std::istringstream lines(layers);
  std::string config = "input-node name=input dim=18\n", last;
  for (std::string name, keys, descriptor; lines >> name; last = name) {
    std::getline(lines >> std::ws, keys, '<');
    std::getline(lines >> std::ws, descriptor);
    config += "component name=" + name + " type=" + keys +
              "\ncomponent-node name=" + name + " component=" + name +
              " input=" + descriptor + "\n";
  }
  return NnetFromConfig(config + "output-node name=output input=" + last +
                        "\n");
}

// The last output, and then the changes of the components that have any.
// Several passes, so that the GPU replays its graphs and preconditioners learn.
std::vector<Matrix<float>> Train(const Stream &stream, const Nnet &nnet,
                                 MatmulPrecision precision) {
  PlanRequest request;
  request.num_sequences = 37;
  request.inputs = {{nnet.GetNodeIndex("input"), EvenTimes(-3, 19)}};
  request.outputs = {{nnet.GetNodeIndex("output"), EvenTimes(0, 13)}};
  NnetRunner runner(stream, nnet, {precision, true, true});
  runner.Prepare(request);
  Rng rng(5);
  std::vector<Matrix<float>> results(1);
  for (int pass = 0; pass < 3; ++pass) {
    runner.SetSeed(pass);
    const MatrixView<float> input = runner.Input(0),
                            deriv = runner.OutputDeriv(0);
    Upload(stream, RandomFrames(input.rows, input.cols, 0, &rng), input);
    runner.Forward();
    results[0] = ToHost(stream, runner.Output(0));
    Upload(stream, RandomFrames(deriv.rows, deriv.cols, 0, &rng), deriv);
    runner.Backward();
    // Each pass must use the weights as they then are.
    CopyScaled(stream, 1.2f, runner.OnDevice()[0].weights,
               runner.OnDevice()[0].weights);
  }
  for (int32 c = 0; c < nnet.NumComponents(); ++c)
    if (!runner.OnDevice()[c].change.Empty())
      results.push_back(ToHost(stream, runner.OnDevice()[c].change));
  return results;
}

double RelativeGap(const Matrix<float> &actual, const Matrix<float> &expected) {
  double gap = 0, size = 0;
  for (size_t i = 0; i < expected.Elements().size; ++i) {
    gap += std::pow(actual.Data()[i] - expected.Data()[i], 2);
    size += std::pow(expected.Data()[i], 2);
  }
  return std::sqrt(gap / size);
}

using BfloatTrainingTest = OnEachDevice;

TEST_P(BfloatTrainingTest, DiffersFromFloatsOnlyByRounding) {
  for (const char *layers : {kFactored, kMixed, kRecurrent, kConvolutional}) {
    SCOPED_TRACE(layers);
    const Nnet nnet = NnetOf(layers);
    const auto expected = Train(Stream(), nnet, MatmulPrecision::kFloat32),
               actual = Train(stream(), nnet, MatmulPrecision::kBfloat16);
    EXPECT_GT(RelativeGap(actual[0], expected[0]), 1e-4);
    for (size_t i = 0; i < expected.size(); ++i)
      EXPECT_LT(RelativeGap(actual[i], expected[i]), 0.02) << "result " << i;
  }
}

TEST_P(BfloatTrainingTest, NumbersRoundToTheNearestAndKeepTheirRange) {
  const std::vector<float> given = {1 + 0x1p-8f, 1 + 0x3p-8f, -1 - 0x1.1p-8f,
                                    0x1p-120f,   -0x1p120f,   INFINITY,
                                    NAN};
  const DeviceBuffer<float> floats(stream(), Span<const float>(given), "test");
  const DeviceBuffer<Bfloat> bfloats(stream(), given.size(), "test");
  const MatrixView<float> wide(floats.Data(), 1, 7);
  const MatrixView<Bfloat> narrow(bfloats.Data(), 1, 7);
  Convert(stream(), wide, narrow);
  Convert(stream(), narrow, wide);
  std::vector<float> rounded = floats.ToHost();
  EXPECT_TRUE(std::isnan(rounded.back()));
  rounded.pop_back();
  EXPECT_EQ(rounded, (std::vector<float>{1, 1 + 0x1p-6f, -1 - 0x1p-7f,
                                         0x1p-120f, -0x1p120f, INFINITY}));
}

KALDI_TEST_ON_EACH_DEVICE(BfloatTrainingTest);

}  // namespace

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
