#include "nnet3/nnet-nnet.h"

#include "base/random.h"
#include "nnet3/nnet-graph.h"
#include "nnet3/nnet-utils.h"
#include "testing/expect-error.h"
#include "testing/nnet-text.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

const std::string kInputs =
    "input-node name=input dim=2\ninput-node name=ivector dim=2\n";
const std::string kTwoLayers = kInputs + R"(
# Nodes may come before what they use.
output-node name=output input=Append(relu, half)  # a comment
component-node name=tdnn component=tdnn input=Sum(input, ReplaceIndex(ivector, t, 0))
component name=tdnn type=TdnnComponent input-dim=2 output-dim=4 time-offsets=-3,1
component name=relu type=RectifiedLinearComponent dim=4
component-node name=relu component=relu input=Offset(tdnn, -1)
dim-range-node name=half input-node=tdnn dim-offset=2 dim=2
)";

Nnet OutputOf(const std::string &descriptor) {
  return NnetFromConfig(kInputs +
                        "output-node name=output input=" + descriptor);
}

TEST(DescriptorTest, TakesKaldisNormalForm) {
  const std::pair<const char *, const char *> kGivenAndNormal[] = {
      {"Offset(Append(input,Offset(input,-1)),1)",
       "Append(Offset(input, 1), input)"},
      {"Sum(input,ivector,input)", "Sum(input, Sum(ivector, input))"},
      {"Scale(0.5,Offset(Scale(4,input),1))", "Offset(Scale(2, input), 1)"},
      {"Round(Sum(input,Const(1,2)),3)", "Sum(Round(input, 3), Const(1, 2))"},
      {"IfDefined(Append(input,ivector))",
       "Append(IfDefined(input), IfDefined(ivector))"},
  };
  for (const auto &[given, normal] : kGivenAndNormal) {
    const Nnet nnet = OutputOf(given);
    EXPECT_EQ(nnet.GetNode(2).input.ToString(
                  [&](int32 node) { return nnet.GetNodeName(node); }),
              normal);
  }
}

TEST(DescriptorTest, FlattensToTermsThatMapTime) {
  const auto parts =
      OutputOf(
          "Append(Sum(Scale(2, Offset(Round(input, 3), -1)), Const(5, 2)), "
          "IfDefined(ReplaceIndex(ivector, t, 7)))")
          .FlatInput(2);
  ASSERT_EQ(parts.size(), 2u);
  EXPECT_EQ(parts[0].constant, 5.0f);
  const DescriptorTerm &rounded = parts[0].terms.at(0);
  EXPECT_EQ(rounded.scale, 2.0f);
  EXPECT_FALSE(rounded.optional);
  EXPECT_EQ(rounded.time.Apply(0), -3);
  EXPECT_EQ(rounded.time.Apply(4), 3);
  EXPECT_TRUE(parts[1].terms.at(0).optional);
  EXPECT_EQ(parts[1].terms.at(0).time.Apply(100), 7);
}

TEST(DescriptorTest, NamesWhatCannotBeComputed) {
  KALDI_EXPECT_ERROR(OutputOf("Switch(input, ivector)").FlatInput(2), "Switch");
  KALDI_EXPECT_ERROR(OutputOf("Failover(input, ivector)").FlatInput(2),
                     "Failover");
  KALDI_EXPECT_ERROR(OutputOf("Offset(input, 0, 1)").FlatInput(2), "x index");
}

TEST(NnetTest, ContextCountsOnlyRequiredInput) {
  const struct {
    const char *descriptor;
    int32 left, right, modulus;
    bool optional;
  } kCases[] = {
      {"Append(Offset(input, -2), Offset(input, 5))", 2, 5, 1, false},
      {"Offset(input, -70)", 70, 0, 1, false},
      {"Sum(input, IfDefined(Offset(input, -9)))", 0, 0, 1, true},
      {"Round(Offset(input, -1), 3)", 3, 0, 3, false},
      {"Append(Round(input, 2), Round(ivector, 5))", 1, 0, 10, false},
  };
  for (const auto &test : kCases) {
    SCOPED_TRACE(test.descriptor);
    const Nnet nnet = OutputOf(test.descriptor);
    EXPECT_EQ(ComputeNnetContext(nnet).left, test.left);
    EXPECT_EQ(ComputeNnetContext(nnet).right, test.right);
    EXPECT_EQ(nnet.Modulus(), test.modulus);
    EXPECT_EQ(HasOptionalDependencies(nnet), test.optional);
  }
}

TEST(NnetTest, InfoStartsWithTheSummary) {
  const std::string start =
      "left-context: 4\nright-context: 1\nnum-parameters: 20\nmodulus: "
      "1\ninput-node name=input dim=2\ninput-node name=ivector "
      "dim=2\noutput-node name=output input=Append(relu, half) dim=6 "
      "objective=linear\n";
  EXPECT_EQ(NnetFromConfig(kTwoLayers).Info().substr(0, start.size()), start);
}

TEST(NnetTest, SeedDeterminesTheParameters) {
  const auto bytes = [](uint64 seed) {
    return Serialized(NnetFromConfig(kTwoLayers, seed), true);
  };
  EXPECT_EQ(bytes(1), bytes(1));
  EXPECT_NE(bytes(1), bytes(2));
}

TEST(NnetTest, ReadsWholeFilesAndNoPartOfOne) {
  for (const bool binary : {false, true}) {
    const std::string bytes = Serialized(NnetFromConfig(kTwoLayers), binary);
    EXPECT_EQ(Serialized(Deserialized<Nnet>(bytes, binary), binary), bytes);
    for (size_t size = 0; size + 1 < bytes.size(); ++size)
      ASSERT_THROW(Deserialized<Nnet>(bytes.substr(0, size), binary),
                   KaldiFatalError)
          << size;
  }
}

TEST(NnetTest, DamagedFilesAreRefusedOrUsable) {
  const std::string bytes = Serialized(NnetFromConfig(kTwoLayers), true);
  Rng rng(3);
  int refused = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    std::string damaged = bytes;
    damaged[rng.Bits() % damaged.size()] = static_cast<char>(rng.Bits());
    Nnet nnet;
    try {
      nnet = Deserialized<Nnet>(damaged, true);
    } catch (const KaldiFatalError &) {
      ++refused;
      continue;
    }
    const std::string again = Serialized(nnet, true);
    EXPECT_EQ(Deserialized<Nnet>(again, true).NumNodes(), nnet.NumNodes());
  }
  EXPECT_GT(refused, 700);
}

TEST(NnetTest, ConfigReplacesByNameOrChangesNothing) {
  Nnet nnet = NnetFromConfig(kTwoLayers);
  const std::string before = Serialized(nnet, true);
  std::istringstream mismatched("component name=relu type=TanhComponent dim=5");
  KALDI_EXPECT_ERROR(nnet.ReadConfig(mismatched), "Node 'relu'");
  EXPECT_EQ(Serialized(nnet, true), before);

  std::istringstream config(
      "component name=relu type=TanhComponent dim=4\r\ncomponent-node "
      "name=tdnn component=tdnn input=Sum(Offset(input, 2), ivector)\r\n");
  nnet.ReadConfig(config);
  EXPECT_EQ(nnet.GetComponent(1)->Type(), "TanhComponent");
  EXPECT_EQ(ComputeNnetContext(nnet).right, 3);
}

TEST(NnetTest, BadGraphsNameTheFault) {
  KALDI_EXPECT_ERROR(NnetFromConfig(kInputs), "output-node");
  KALDI_EXPECT_ERROR(NnetFromConfig(kInputs + kInputs), "defined twice");
  KALDI_EXPECT_ERROR(NnetFromConfig("relu-layer name=a dim=2"), "xconfig");
  KALDI_EXPECT_ERROR(OutputOf("absent"), "'absent'");
  KALDI_EXPECT_ERROR(OutputOf("output"), "output node");
  KALDI_EXPECT_ERROR(OutputOf("Shift(input, 1)"), "'Shift'");
  KALDI_EXPECT_ERROR(OutputOf("Append(input"), "')'");
  KALDI_EXPECT_ERROR(OutputOf("Sum(input, Const(1, 3))"), "2 and 3");
  KALDI_EXPECT_ERROR(OutputOf("Round(input, 0)"), "'0'");
  KALDI_EXPECT_ERROR(
      NnetFromConfig(
          kTwoLayers +
          "dim-range-node name=r input-node=input dim-offset=1 dim=2"),
      "dim-offset=1");
}

TEST(NnetTest, CyclesNeedAStartAndAStep) {
  const auto loop = [](const std::string &feedback) {
    return NnetFromConfig(
        kInputs +
        "component name=c type=TanhComponent dim=2\noutput-node name=output "
        "input=c\ncomponent-node name=c component=c input=Sum(input, "
        "ivector, " +
        feedback + ")");
  };
  EXPECT_TRUE(NnetIsRecurrent(loop("IfDefined(Offset(c, -1))")));
  EXPECT_FALSE(NnetIsRecurrent(loop("input")));
  KALDI_EXPECT_ERROR(loop("Offset(c, -1)"), "IfDefined");
  KALDI_EXPECT_ERROR(loop("IfDefined(c)"), "Offset");
}

TEST(NnetTest, ScaleAndAddAreLinear) {
  const Nnet a = NnetFromConfig(kTwoLayers, 1),
             b = NnetFromConfig(kTwoLayers, 2),
             probe = NnetFromConfig(kTwoLayers, 3);
  Nnet sum = a;
  ScaleNnet(0.25f, &sum);
  AddNnet(b, -2.0f, &sum);
  EXPECT_NEAR(DotProduct(sum, probe),
              0.25 * DotProduct(a, probe) - 2 * DotProduct(b, probe), 1e-5);

  std::istringstream config("component name=relu type=TanhComponent dim=4");
  sum.ReadConfig(config);
  KALDI_EXPECT_ERROR(AddNnet(a, 1.0f, &sum), "'relu'");
}

}  // namespace

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
