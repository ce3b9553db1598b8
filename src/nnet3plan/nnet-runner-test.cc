#include "nnet3plan/nnet-runner.h"

#include <gtest/gtest.h>

#include <cmath>

#include "matrix/linear-algebra.h"

#include "nnet3/nnet-updatable-component.h"
#include "nnet3plan/device-nnet.h"
#include "testing/front-end-samples.h"
#include "testing/nnet-text.h"
#include "testing/on-each-device.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

// The layer under test reads `descriptor`, over the 12 columns of `first`, and
// the output is `output`.
struct Layer {
  std::string component;
  std::string descriptor = "first";
  std::string output = "layer";
  std::string more_nodes = "";
};

std::vector<Layer> Layers() {
  // Its natural gradient's samples are the rows and the columns of its weights.
  // With fewer of either than the rank, rounding would choose some directions.
  const std::string convolution =
      "TimeHeightConvolutionComponent num-filters-in=2 num-filters-out=12 "
      "height-in=6 ";
  return {
      {"AffineComponent input-dim=12 output-dim=5"},
      {"NaturalGradientAffineComponent input-dim=12 output-dim=8"},
      {"LinearComponent input-dim=12 output-dim=7"},
      {"TdnnComponent input-dim=12 output-dim=4 time-offsets=-3,0 "
       "use-bias=false"},
      {"TdnnComponent input-dim=12 output-dim=40 time-offsets=-1,0,2"},
      {convolution + "height-out=6 time-offsets=-1,0,1 height-offsets=-1,0,1"},
      {convolution + "height-out=3 height-subsample-out=2 time-offsets=-1,0 "
                     "height-offsets=0,1 required-time-offsets=0"},
      {"FixedAffineComponent input-dim=12 output-dim=5"},
      {"FixedScaleComponent dim=12"},
      {"FixedBiasComponent dim=12"},
      {"NoOpComponent dim=12"},
      {"PermuteComponent column-map=2,0,1,5,4,3,11,10,9,6,7,8"},
      {"RectifiedLinearComponent dim=12"},
      {"SigmoidComponent dim=12"},
      {"TanhComponent dim=12"},
      {"SoftmaxComponent dim=12"},
      {"LogSoftmaxComponent dim=12"},
      {"NormalizeComponent dim=12 target-rms=0.5"},
      {"NormalizeComponent dim=12 block-dim=4 add-log-stddev=true"},
      {"BatchNormComponent dim=12"},
      {"BatchNormComponent dim=12 block-dim=3 target-rms=0.5"},
      {"DropoutComponent dim=12 dropout-proportion=0.25"},
      {"DropoutComponent dim=12 dropout-proportion=0.25 "
       "dropout-per-frame=true"},
      {"GeneralDropoutComponent dim=12 block-dim=4 dropout-proportion=0.3 "
       "continuous=true"},
      {"GeneralDropoutComponent dim=12 dropout-proportion=0.3"},
      {"GeneralDropoutComponent dim=12 specaugment-max-proportion=0.5 "
       "specaugment-max-regions=2"},
      {"SpecAugmentTimeMaskComponent dim=12 zeroed-proportion=0.3 "
       "time-mask-max-frames=2"},
      {"TanhComponent dim=36",
       "Append(Offset(first, -2), first, Offset(first, 1))"},
      {"TanhComponent dim=12", "Sum(Scale(0.66, first), Offset(first, 3))"},
      {"TanhComponent dim=24",
       "Append(Round(first, 2), ReplaceIndex(first, t, 0))"},
      {"TanhComponent dim=14",
       "Append(Sum(first, IfDefined(Offset(first, -7))), Const(0.5, 2))"},
      {"AffineComponent input-dim=17 output-dim=6", "Append(part, first)",
       "layer",
       "dim-range-node name=part input-node=first dim-offset=3 dim=5\n"},
      {"BatchNormComponent dim=12", "first", "Sum(Scale(0.75, first), layer)"},
      {"AffineComponent input-dim=16 output-dim=4",
       "Append(first, IfDefined(Offset(kept, -1)))", "layer",
       "component name=kept type=BackpropTruncationComponent dim=4 scale=0.5 "
       "clipping-threshold=1000 zeroing-threshold=1000\n"
       "component-node name=kept component=kept input=layer\n"},
      // As for the convolution: its three peephole rows are the samples.
      {"LstmNonlinearityComponent cell-dim=3 use-dropout=true "
       "self-repair-scale=0",
       "Append(first, IfDefined(Offset(memory, -3)), mask)",
       "Scale(8.0, layer)",
       "dim-range-node name=memory input-node=layer dim-offset=0 dim=3\n"
       "component name=mask type=DropoutMaskComponent output-dim=3 "
       "dropout-proportion=0.2\n"
       "component-node name=mask component=mask input=mask\n"},
      {"ClipGradientComponent dim=12 clipping-threshold=1000"},
      {"ClipGradientComponent dim=12 clipping-threshold=1000 "
       "norm-based-clipping=true"},
      {"ElementwiseProductComponent input-dim=12 output-dim=4"},
      {"SumBlockComponent input-dim=12 output-dim=4 scale=0.5"},
      {"PerElementScaleComponent dim=12 param-stddev=1"},
      {"NaturalGradientPerElementScaleComponent dim=12 param-stddev=0.3 "
       "param-mean=0",
       "Sum(first, IfDefined(Offset(layer, -3)))"},
      {"PerElementOffsetComponent dim=12 block-dim=6 param-stddev=1"},
      {"ScaleAndOffsetComponent dim=12 block-dim=3"},
      {"GruNonlinearityComponent cell-dim=3 self-repair-scale=0"},
      {"GruNonlinearityComponent cell-dim=4 recurrent-dim=2 "
       "self-repair-scale=0",
       "Append(first, IfDefined(Offset(memory, -3)))", "layer",
       "dim-range-node name=memory input-node=layer dim-offset=2 dim=4\n"},
      {"OutputGruNonlinearityComponent cell-dim=6 self-repair-scale=0",
       "Append(Scale(0.5, first), IfDefined(Offset(memory, -3)))", "layer",
       "dim-range-node name=memory input-node=layer dim-offset=6 dim=6\n"},
      {"RestrictedAttentionComponent num-heads=2 key-dim=3 value-dim=2 "
       "num-left-inputs=2 num-right-inputs=1",
       "Append(first, Offset(first, 1))"},
      {"RestrictedAttentionComponent key-dim=2 value-dim=3 num-left-inputs=3 "
       "num-right-inputs=1 num-left-inputs-required=1 time-stride=3 "
       "output-context=false"},
      {"StatisticsPoolingComponent input-dim=25 input-period=3 left-context=3 "
       "right-context=3 num-log-count-features=1 output-stddevs=true",
       "sums", "layer",
       "component name=sums type=StatisticsExtractionComponent input-dim=12 "
       "input-period=1 output-period=3 include-variance=true\n"
       "component-node name=sums component=sums input=first\n"},
      {"StatisticsPoolingComponent input-dim=25 left-context=0 "
       "right-context=100 output-stddevs=true",
       "sums", "ReplaceIndex(layer, t, 0)",
       "component name=sums type=StatisticsExtractionComponent input-dim=12\n"
       "component-node name=sums component=sums input=first\n"},
  };
}

// The input is wider than `first`, whose covariance so has full rank. If it did
// not, rounding would choose some of the natural gradient's directions.
Nnet NnetWith(const Layer &layer) {
  return NnetFromConfig(
      "input-node name=input dim=18\n"
      "component name=first type=NaturalGradientAffineComponent input-dim=18 "
      "output-dim=12\n"
      "component-node name=first component=first input=input\n"

      "component name=layer type=" +
      layer.component + "\ncomponent-node name=layer component=layer input=" +
      layer.descriptor + "\noutput-node name=output input=" + layer.output +
      "\n" + layer.more_nodes);
}

PlanRequest RequestFor(const Nnet &nnet, int32 num_sequences) {
  constexpr int32 kOutputs = 5, kSpacing = 3, kContext = 3;
  PlanRequest request;
  request.num_sequences = num_sequences;
  request.inputs = {
      {nnet.GetNodeIndex("input"),
       EvenTimes(-kContext, (kOutputs - 1) * kSpacing + 1 + 2 * kContext)}};
  request.outputs = {
      {nnet.GetNodeIndex("output"), EvenTimes(0, kOutputs, kSpacing)}};
  return request;
}

struct Pass {
  Matrix<float> output;
  double objective = 0;  // a fixed random projection of the output
  std::vector<Matrix<float>> changes;  // by component; the bias comes last
};

Pass RunPasses(const Stream &stream, const Nnet &nnet, int32 num_sequences,
               int num_passes) {
  NnetRunner runner(stream, nnet, {MatmulPrecision::kFloat32, true, true});
  Rng rng(5);
  Pass pass;
  for (int i = 0; i < num_passes; ++i) {
    runner.Prepare(RequestFor(nnet, num_sequences));
    runner.SetSeed(7 + i);
    Upload(stream,
           RandomFrames(runner.Input(0).rows, runner.Input(0).cols, 0, &rng),
           runner.Input(0));
    runner.Forward();
    pass.output = ToHost(stream, runner.Output(0));
    const Matrix<float> deriv =
        RandomFrames(pass.output.NumRows(), pass.output.NumCols(), 0, &rng);
    pass.objective = Dot(Matrix<double>(deriv.View()).Elements(),
                         Matrix<double>(pass.output.View()).Elements());
    Upload(stream, deriv, runner.OutputDeriv(0));
    runner.Backward();
  }
  for (int32 c = 0; c < nnet.NumComponents(); ++c)
    pass.changes.push_back(ToHost(stream, runner.OnDevice()[c].change));
  return pass;
}

// Moves one component's parameters by `step` in a fixed random direction, and
// returns the change in the objective that `gradient` predicts.
double Nudge(float step, const Matrix<float> &gradient,
             UpdatableComponent *component) {
  Rng rng(11);
  double predicted = 0;
  const int32 cols = component->linear_params.NumCols();
  for (int32 r = 0; r < component->linear_params.NumRows(); ++r) {
    for (int32 c = 0; c < cols + (component->bias_params.Dim() > 0 ? 1 : 0);
         ++c) {
      // Uphill in every parameter, so that errors cannot hide in a small sum.
      const float move = std::copysign(rng.Uniform(), gradient(r, c)) * step;
      (c < cols ? component->linear_params(r, c) : component->bias_params(r)) +=
          move;
      predicted += double{move} * gradient(r, c);
    }
  }
  return predicted;
}

using DerivativeTest = OnEachDevice;

TEST_P(DerivativeTest, EveryComponentAndDescriptorMatchesFiniteDifferences) {
  constexpr float kStep = 5e-4f;
  for (const Layer &layer : Layers()) {
    SCOPED_TRACE(layer.component + " of " + layer.descriptor);
    Nnet nnet = NnetWith(layer);
    std::vector<int32> updatable;
    for (int32 c = 0; c < nnet.NumComponents(); ++c) {
      if (auto *component = nnet.GetComponent(c)->As<UpdatableComponent>()) {
        component->is_gradient = true;
        component->learning_rate = 1;
        updatable.push_back(c);
      }
    }
    const Pass base = RunPasses(stream(), nnet, 3, 1);
    for (const int32 c : updatable) {
      Nnet up = nnet, down = nnet;
      const double predicted = Nudge(
          kStep, base.changes[c], up.GetComponent(c)->As<UpdatableComponent>());
      Nudge(-kStep, base.changes[c],
            down.GetComponent(c)->As<UpdatableComponent>());
      const double measured = (RunPasses(stream(), up, 3, 1).objective -
                               RunPasses(stream(), down, 3, 1).objective) /
                              2;
      EXPECT_GT(predicted, kStep);
      EXPECT_NEAR(measured / predicted, 1, 0.005) << nnet.GetComponentName(c);
    }
  }
}

TEST_P(DerivativeTest, NoOpScalesOnlyTheDerivative) {
  const auto pass_with = [&](const std::string &keys) {
    Nnet nnet = NnetWith({"NoOpComponent dim=12" + keys});
    nnet.GetComponent(0)->As<UpdatableComponent>()->is_gradient = true;
    return RunPasses(stream(), nnet, 3, 1);
  };
  Pass plain = pass_with("");
  const Pass halved = pass_with(" backprop-scale=0.5");
  EXPECT_EQ(LargestGap(plain.output, halved.output), 0);
  plain.changes[0].Scale(0.5f);
  EXPECT_LT(LargestGap(plain.changes[0], halved.changes[0]), 1e-7);
}

KALDI_TEST_ON_EACH_DEVICE(DerivativeTest);

using RunnerAgreementTest = OnEachDevice;

// Several passes, so that the GPU replays its graphs and preconditioners learn.
TEST_P(RunnerAgreementTest, EveryComponentAndDescriptorMatchesTheCpu) {
  const Stream cpu;
  for (const Layer &layer : Layers()) {
    SCOPED_TRACE(layer.component + " of " + layer.descriptor);
    const Nnet nnet = NnetWith(layer);
    const Pass expected = RunPasses(cpu, nnet, 37, 4),
               actual = RunPasses(stream(), nnet, 37, 4);
    EXPECT_LT(LargestGap(actual.output, expected.output), 1e-4);
    for (int32 c = 0; c < nnet.NumComponents(); ++c) {
      const Matrix<float> zeros(expected.changes[c].NumRows(),
                                expected.changes[c].NumCols());
      EXPECT_LE(LargestGap(actual.changes[c], expected.changes[c]),
                2e-3 * LargestGap(expected.changes[c], zeros))
          << nnet.GetComponentName(c);
    }
  }
}

KALDI_TEST_ON_GPU(RunnerAgreementTest);

}  // namespace

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
