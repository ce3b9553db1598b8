#include "nnet3train/nnet-training.h"

#include <gtest/gtest.h>

#include <cmath>

#include "nnet3/nnet-utils.h"
#include "testing/chain-samples.h"
#include "testing/expect-error.h"
#include "testing/front-end-samples.h"
#include "testing/nnet-text.h"
#include "testing/on-each-device.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

constexpr int32 kDim = 8, kPdfs = 12, kSequences = 9, kOutputs = 7,
                kSubsampling = 3;

// A layer of TDNN-F, with all that its recipes switch on.
constexpr const char *kConfig = R"(
input-node name=input dim=8
component name=in type=NaturalGradientAffineComponent input-dim=8 output-dim=32 max-change=0.75 l2-regularize=0.01
component name=linear type=TdnnComponent input-dim=32 output-dim=12 time-offsets=-1,0 use-bias=false orthonormal-constraint=-1
component name=affine type=TdnnComponent input-dim=12 output-dim=32 time-offsets=0,1 max-change=0.1
component name=relu type=RectifiedLinearComponent dim=32 self-repair-scale=1e-2 self-repair-lower-threshold=0.45
component name=norm type=BatchNormComponent dim=32
component name=dropout type=GeneralDropoutComponent dim=32 dropout-proportion=0.1 continuous=true
component name=out type=NaturalGradientAffineComponent input-dim=32 output-dim=12
component name=xent type=NaturalGradientAffineComponent input-dim=32 output-dim=12
component name=softmax type=LogSoftmaxComponent dim=12
component-node name=in component=in input=input
component-node name=linear component=linear input=in
component-node name=affine component=affine input=linear
component-node name=relu component=relu input=affine
component-node name=norm component=norm input=relu
component-node name=dropout component=dropout input=norm
component-node name=out component=out input=Sum(Scale(0.66, in), dropout)
component-node name=xent component=xent input=dropout
component-node name=softmax component=softmax input=xent
output-node name=output input=out objective=quadratic
output-node name=output-xent input=softmax
)";

NnetIo RandomInput(Rng *rng) {
  constexpr int32 kFrames = kOutputs * kSubsampling;
  NnetIo input("input", 0, RandomFrames(kSequences * kFrames, kDim, 0, rng));
  for (int32 r = 0; r < kSequences * kFrames; ++r)
    input.indexes[r] = {r / kFrames, r % kFrames - 1};
  return input;
}

// The same one-hot targets for both outputs.
NnetExample FrameExample() {
  Rng rng(1);
  SparseMatrix targets(kPdfs);
  for (int32 r = 0; r < kSequences * kOutputs; ++r)
    targets.AppendRow(
        std::vector<SparseMatrix::Element>{{rng.Int(0, kPdfs - 1), 1.0f}});
  NnetExample example{{RandomInput(&rng), NnetIo("output", 0, targets),
                       NnetIo("output-xent", 0, targets)}};
  for (int32 r = 0; r < targets.NumRows(); ++r)
    example.io[1].indexes[r] =
        example.io[2].indexes[r] = {r / kOutputs, r % kOutputs * kSubsampling};
  return example;
}

NnetChainExample ChainExample(bool constrained) {
  Rng rng(2);
  std::vector<chain::Supervision> parts(kSequences);
  std::vector<const chain::Supervision *> pointers;
  for (chain::Supervision &part : parts)
    pointers.push_back(
        &(part = chain::RandomSupervision(constrained, kOutputs, kPdfs, &rng)));
  NnetChainSupervision output{
      "output", {}, chain::MergeSupervision(pointers), {}};
  for (int32 r = 0; r < kSequences * kOutputs; ++r)
    output.indexes.push_back({r % kSequences, r / kSequences * kSubsampling});
  return {{RandomInput(&rng)}, {output}};
}

struct Trained {
  Nnet change;
  std::vector<double> objectives;  // of "output", by step
};

template <typename Example>
Trained Train(const Stream &stream, const NnetTrainerOptions &options,
              const Example &example, int num_steps,
              MatmulPrecision precision = MatmulPrecision::kFloat32) {
  constexpr bool kIsChain = std::is_same_v<Example, NnetChainExample>;
  Rng rng(3);
  ChainSetup setup{{},
                   chain::DenominatorGraph(
                       chain::RandomDenominatorFst(30, kPdfs, &rng), kPdfs)};
  setup.options.xent_regularize = 0.1f;
  setup.options.leaky_hmm_coefficient = 0.1f;
  Trained result{NnetFromConfig(kConfig), {}};
  SetLearningRate(0.006f, &result.change);
  const Nnet start = result.change;
  NnetTrainer trainer(stream, precision, options, kIsChain ? &setup : nullptr,
                      &result.change);
  Minibatch minibatch;
  for (; minibatch.number < num_steps; ++minibatch.number) {
    minibatch.Stage(stream.Kind(), start, {{}, kIsChain}, example);
    trainer.Queue(&minibatch);
    stream.Wait();
    trainer.Account(minibatch);
    result.objectives.push_back(minibatch.Scores(0)[0].objective /
                                (kSequences * kOutputs));
  }
  trainer.CopyToHost();
  AddNnet(start, -1, &result.change);
  return result;
}

std::vector<NnetTrainerOptions> Methods() {
  std::vector<NnetTrainerOptions> methods(3);
  methods[1].momentum = 0.5f;
  methods[2].backstitch_training_scale = 0.3f;
  return methods;
}

using TrainingTest = OnEachDevice;

TEST_P(TrainingTest, EveryMethodRaisesEveryObjective) {
  for (const NnetTrainerOptions &options : Methods()) {
    for (const MatmulPrecision precision :
         {MatmulPrecision::kFloat32, MatmulPrecision::kTensorFloat32,
          MatmulPrecision::kBfloat16})
      for (const Trained &trained :
           {Train(stream(), options, FrameExample(), 15, precision),
            Train(stream(), options, ChainExample(true), 30, precision),
            Train(stream(), options, ChainExample(false), 30, precision)})
        EXPECT_GT(trained.objectives.back(), trained.objectives.front() + 0.3);
  }
}

// So small a network takes another path with any other rounding; nnet3plan's
// tests compare single steps.
TEST_P(TrainingTest, BfloatsGainAsMuchAsFloats) {
  const auto gain = [](const Trained &trained) {
    return trained.objectives.back() - trained.objectives.front();
  };
  for (const bool constrained : {false, true}) {
    const NnetChainExample example = ChainExample(constrained);
    EXPECT_NEAR(
        gain(Train(stream(), {}, example, 30, MatmulPrecision::kBfloat16)) /
            gain(Train(Stream(), {}, example, 30)),
        1, 0.1);
  }
}

TEST_P(TrainingTest, NamesAnInputThatIsNotFinite) {
  NnetExample example = FrameExample();
  Matrix<float> features = example.io[0].features.ToMatrix();
  features(3, 2) = NAN;
  example.io[0].features = features;
  KALDI_EXPECT_ERROR(Train(stream(), {}, example, 1), "'input'");
}

KALDI_TEST_ON_EACH_DEVICE(TrainingTest);

class TrainingAgreementTest : public OnEachDevice {
 protected:
  template <typename Example>
  void ExpectAgreement(const NnetTrainerOptions &options,
                       const Example &example, int num_steps,
                       double tolerance) {
    const Trained expected = Train(Stream(), options, example, num_steps);
    Trained actual = Train(stream(), options, example, num_steps);
    EXPECT_NEAR(actual.objectives.back(), expected.objectives.back(),
                tolerance);
    AddNnet(expected.change, -1, &actual.change);
    const std::vector<double> errors =
        ComponentDotProducts(actual.change, actual.change);
    const std::vector<double> sizes =
        ComponentDotProducts(expected.change, expected.change);
    for (size_t c = 0; c < errors.size(); ++c)
      EXPECT_LT(std::sqrt(errors[c] / sizes[c]), tolerance)
          << "component " << c << " after " << num_steps;
  }
};

TEST_P(TrainingAgreementTest, StepsMatchTheCpu) {
  for (const NnetTrainerOptions &options : Methods()) {
    for (const auto &[num_steps, tolerance] :
         {std::pair{1, 1e-3}, std::pair{5, 1e-2}}) {
      ExpectAgreement(options, FrameExample(), num_steps, tolerance);
      ExpectAgreement(options, ChainExample(true), num_steps, tolerance);
      ExpectAgreement(options, ChainExample(false), num_steps, tolerance);
    }
  }
}

KALDI_TEST_ON_GPU(TrainingAgreementTest);

}  // namespace

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
