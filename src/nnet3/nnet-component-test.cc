#include <cmath>

#include "base/random.h"
#include "matrix/linear-algebra.h"
#include "nnet3/config-line.h"
#include "nnet3/nnet-nonlinear-component.h"
#include "nnet3/nnet-normalize-component.h"
#include "nnet3/nnet-updatable-component.h"
#include "testing/expect-error.h"
#include "testing/nnet-text.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

std::unique_ptr<Component> Make(const std::string &type_and_keys) {
  ConfigLine line(type_and_keys);
  Rng rng(1);
  auto component = Component::NewOfType(line.FirstToken());
  component->InitFromConfig(&line, &rng);
  line.CheckAllUsed();
  component->Check();
  return component;
}

std::unique_ptr<Component> Parse(const std::string &bytes,
                                 bool binary = false) {
  std::istringstream is(bytes);
  return Component::ReadNew(is, binary);
}

std::vector<std::string> Words(const Component &component) {
  return Split(Serialized(component, false));
}

// NOLINTBEGIN(bugprone-suspicious-missing-comma): long lines are split.
const char *const kEveryType[] = {
    "AffineComponent input-dim=3 output-dim=2 orthonormal-constraint=-1",
    "NaturalGradientAffineComponent input-dim=3 output-dim=2 max-change=0.75 "
    "l2-regularize=0.01 learning-rate-factor=5",
    "LinearComponent input-dim=3 output-dim=2 use-natural-gradient=false",
    "TdnnComponent input-dim=3 output-dim=2 time-offsets=-1,2 alpha-in=2",
    "TdnnComponent input-dim=3 output-dim=2 time-offsets=0 use-bias=false",
    "TimeHeightConvolutionComponent num-filters-in=2 num-filters-out=3 "
    "height-in=4 height-out=2 height-subsample-out=2 time-offsets=-1,0 "
    "height-offsets=0,1 required-time-offsets=0",
    "FixedAffineComponent input-dim=3 output-dim=2",
    "FixedScaleComponent dim=3",
    "FixedBiasComponent dim=3",
    "NoOpComponent dim=3 backprop-scale=0.5",
    "PermuteComponent column-map=2,0,1",
    "ClipGradientComponent dim=3 norm-based-clipping=true",
    "ElementwiseProductComponent input-dim=6 output-dim=2",
    "SumBlockComponent input-dim=6 output-dim=2 scale=0.5",
    "PerElementScaleComponent dim=3 param-stddev=1",
    "NaturalGradientPerElementScaleComponent dim=3 rank=2",
    "PerElementOffsetComponent dim=4 block-dim=2 param-mean=1",
    "ScaleAndOffsetComponent dim=4 block-dim=2",
    "GruNonlinearityComponent cell-dim=3 recurrent-dim=2",
    "OutputGruNonlinearityComponent cell-dim=3",
    "RestrictedAttentionComponent key-dim=2 value-dim=3 num-left-inputs=2 "
    "num-right-inputs=1",
    "RectifiedLinearComponent dim=4 block-dim=2 self-repair-scale=1e-5",
    "SigmoidComponent dim=3 self-repair-lower-threshold=0.1",
    "TanhComponent dim=3 self-repair-upper-threshold=0.9",
    "SoftmaxComponent dim=3",
    "LogSoftmaxComponent dim=3",
    "NormalizeComponent dim=4 block-dim=2 add-log-stddev=true",
    "BatchNormComponent dim=4 block-dim=2 target-rms=0.5",
    "DropoutComponent dim=3 dropout-proportion=0.25 dropout-per-frame=true",
    "GeneralDropoutComponent dim=4 block-dim=2 continuous=true test-mode=true",
    "GeneralDropoutComponent dim=4 specaugment-max-proportion=0.5 "
    "specaugment-max-regions=2",
    "SpecAugmentTimeMaskComponent dim=3 time-mask-max-frames=20",
};
// NOLINTEND(bugprone-suspicious-missing-comma)

TEST(ComponentTest, EveryTypeSurvivesBothFormats) {
  for (const char *config : kEveryType) {
    SCOPED_TRACE(config);
    const auto original = Make(config);
    EXPECT_EQ(Serialized(*original->Copy(), true), Serialized(*original, true));
    EXPECT_EQ(Parse(Serialized(*original, true), true)->Info(),
              original->Info());
    for (const bool binary : {false, true}) {
      const std::string bytes = Serialized(*original, binary);
      EXPECT_EQ(Serialized(*Parse(bytes, binary), binary), bytes);
    }
  }
}

TEST(ComponentTest, EveryTruncationIsAnError) {
  for (const char *config : kEveryType) {
    for (const bool binary : {false, true}) {
      const std::string bytes = Serialized(*Make(config), binary);
      // The last byte is the space after the closing tag.
      for (size_t size = 0; size + 1 < bytes.size(); ++size)
        ASSERT_THROW(Parse(bytes.substr(0, size), binary), KaldiFatalError)
            << config << " cut at " << size;
    }
  }
}

TEST(ComponentTest, WritesKaldisFields) {
  EXPECT_EQ(
      Words(*Make("TdnnComponent input-dim=1 output-dim=1 time-offsets=-1,1 "
                  "param-stddev=0 use-bias=false max-change=0.75")),
      Split("<TdnnComponent> <MaxChange> 0.75 <LearningRate> 0.001 "
            "<TimeOffsets> [ -1 1 ] <LinearParams> [ 0 0 ] <BiasParams> [ ] "
            "<OrthonormalConstraint> 0 <UseNaturalGradient> T "
            "<NumSamplesHistory> 2000 <AlphaInOut> 4 4 <RankInOut> 1 1 "
            "</TdnnComponent>"));
  EXPECT_EQ(
      Words(*Make("GeneralDropoutComponent dim=4 continuous=true")),
      Split("<GeneralDropoutComponent> <Dim> 4 <BlockDim> 4 <TimePeriod> 0 "
            "<DropoutProportion> 0.5 <Continuous> </GeneralDropoutComponent>"));
}

TEST(ComponentTest, ReadsOlderLayouts) {
  const std::pair<const char *, const char *> kOldAndNew[] = {
      {"<NaturalGradientAffineComponent> <LearningRate> 0.5 <LinearParams> [\n "
       "1 2 ]\n <BiasParams> [ 3 ]\n <RankIn> 20 <RankOut> 80 <UpdatePeriod> 4 "
       "<NumSamplesHistory> 2000 <Alpha> 4 <MaxChangePerSample> 0.075 "
       "<IsGradient> F <UpdateCount> 9 <ActiveScalingCount> 1 "
       "<MaxChangeScaleStats> 8 <NaturalGradientAffineComponent> ",
       "<NaturalGradientAffineComponent> <LearningRate> 0.5 <LinearParams> [ 1 "
       "2 ] <BiasParams> [ 3 ] <RankIn> 20 <RankOut> 80 <UpdatePeriod> 4 "
       "<NumSamplesHistory> 2000 <Alpha> 4 </NaturalGradientAffineComponent>"},
      {"<RectifiedLinearComponent> <Dim> 1 <ValueAvg> [ 2 ]\n <DerivAvg> [ 0.5 "
       "]\n <Count> 8 </RectifiedLinearComponent> ",
       "<RectifiedLinearComponent> <Dim> 1 <ValueAvg> [ 2 ] <DerivAvg> [ 0.5 ] "
       "<Count> 8 <OderivRms> [ ] <OderivCount> 0 <NumDimsSelfRepaired> 0 "
       "<NumDimsProcessed> 0 </RectifiedLinearComponent>"},
      {"<NormalizeComponent> <Dim> 2 <ValueAvg> [ ]\n <DerivAvg> [ ]\n <Count> "
       "0 </NormalizeComponent> ",
       "<NormalizeComponent> <InputDim> 2 <TargetRms> 1 <AddLogStddev> F "
       "</NormalizeComponent>"},
      {"<NoOpComponent> <Dim> 2 <ValueAvg> [ ]\n <DerivAvg> [ ]\n <Count> 0 "
       "<NumDimsSelfRepaired> 0 <NumDimsProcessed> 0 </NoOpComponent> ",
       "<NoOpComponent> <Dim> 2 <BackpropScale> 1 </NoOpComponent>"},
      {"<DropoutComponent> <Dim> 2 <DropoutProportion> 0.25 "
       "</DropoutComponent> ",
       "<DropoutComponent> <Dim> 2 <DropoutProportion> 0.25 <DropoutPerFrame> "
       "F <TestMode> F </DropoutComponent>"},
  };
  for (const auto &[old_text, new_text] : kOldAndNew)
    EXPECT_EQ(Words(*Parse(old_text)), Split(new_text));
}

TEST(ComponentTest, InitialWeightsKeepTheVariance) {
  const auto component =
      Make("TdnnComponent input-dim=50 output-dim=400 time-offsets=-1,1");
  const auto &tdnn = *component->As<TdnnComponent>();
  const Span<const float> weights = tdnn.linear_params.Elements();
  EXPECT_NEAR(std::sqrt(Dot(weights, weights) / 40000), 0.1, 0.002);
  EXPECT_NEAR(std::sqrt(Dot(tdnn.bias_params, tdnn.bias_params) / 400), 1,
              0.15);
  EXPECT_EQ(tdnn.natural_gradient.rank_in, 20);
  EXPECT_EQ(tdnn.natural_gradient.rank_out, 80);
}

TEST(ComponentTest, BatchNormPoolsMomentsByCount) {
  const auto batchnorm = [](const std::string &stats) {
    return Parse(
        "<BatchNormComponent> <Dim> 1 <BlockDim> 1 <Epsilon> 1 <TargetRms> 3 "
        "<TestMode> F " +
        stats + "\n</BatchNormComponent> ");
  };
  const auto sum = batchnorm("<Count> 6 <StatsMean> [ 0 ]\n<StatsVar> [ 5 ]");
  sum->Scale(0.5f);
  sum->Add(0.5f, *batchnorm("<Count> 2 <StatsMean> [ 4 ]\n<StatsVar> [ 5 ]"));
  // The mean is 1 and the variance 5 + 3.
  const auto transform = sum->As<BatchNormComponent>()->TestModeTransform();
  EXPECT_FLOAT_EQ(transform.scale(0), 1.0f);
  EXPECT_FLOAT_EQ(transform.offset(0), -1.0f);
  EXPECT_EQ(sum->As<BatchNormComponent>()->count, 4.0);
}

TEST(ComponentTest, InfoHasTheFormThatScriptsParse) {
  EXPECT_EQ(
      Parse("<RectifiedLinearComponent> <Dim> 2 <ValueAvg> [ 2 0.25 "
            "]\n<DerivAvg> [ 0.5 0 ]\n<Count> 8 </RectifiedLinearComponent> ")
          ->Info(),
      "RectifiedLinearComponent, dim=2, count=8, self-repaired-proportion=0, "
      "value-avg=[ 2.0 0.25 ], deriv-avg=[ 0.50 0 ]");
}

TEST(ComponentTest, BadConfigsNameTheKey) {
  const std::pair<const char *, const char *> kConfigAndError[] = {
      {"MaxpoolingComponent input-x-dim=4", "MaxpoolingComponent"},
      {"GruNonlinearityComponent cell-dim=4 recurrent-dim=5", "recurrent-dim"},
      {"ElementwiseProductComponent input-dim=5 output-dim=2", "output-dim=2"},
      {"ScaleAndOffsetComponent dim=4 block-dim=3", "block-dim=3"},
      {"RestrictedAttentionComponent key-dim=2 value-dim=2 num-left-inputs=1 "
       "num-right-inputs=1 num-left-inputs-required=2",
       "num-left-inputs-required"},
      {"TanhComponent", "dim="},
      {"TanhComponent dim=0", "dim must be"},
      {"TanhComponent dim=four", "'four'"},
      {"TanhComponent dim=4 size=2", "'size'"},
      {"BatchNormComponent dim=4 block-dim=3", "block-dim=3"},
      {"BatchNormComponent dim=4 epsilon=0", "epsilon"},
      {"PermuteComponent column-map=0,0", "column-map"},
      {"DropoutComponent dim=4 dropout-proportion=2", "dropout-proportion"},
      {"TdnnComponent input-dim=2 output-dim=2 time-offsets=1,1", "distinct"},
      {"LinearComponent input-dim=9999999 output-dim=9999999", "too many"},
      {"FixedAffineComponent matrix=absent.mat", "absent.mat"},
      {"TimeHeightConvolutionComponent num-filters-in=1 num-filters-out=1 "
       "height-in=2 height-out=3 time-offsets=0 height-offsets=0",
       "height-out"},
  };
  for (const auto &test : kConfigAndError)
    KALDI_EXPECT_ERROR(Make(test.first), test.second) << test.first;
}

}  // namespace

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
