#include "nnet3plan/xvector.h"

#include "testing/expect-error.h"
#include "testing/front-end-samples.h"
#include "testing/nnet-text.h"
#include "testing/on-each-device.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

using XvectorTest = OnEachDevice;
constexpr auto kExact = MatmulPrecision::kFloat32;

// `frames` is a descriptor of 6 columns over "input", and `summary` one of 11
// over "pool".
Nnet PoolingNnet(const std::string &frames,
                 const std::string &summary = "Round(pool, 1)") {
  return NnetFromConfig(
      "input-node name=input dim=3\n"
      "component name=a type=AffineComponent input-dim=6 output-dim=5\n"
      "component-node name=a component=a input=" +
      frames +
      "\n"
      "component name=sums type=StatisticsExtractionComponent input-dim=5\n"
      "component-node name=sums component=sums input=a\n"
      "component name=pool type=StatisticsPoolingComponent input-dim=11 "
      "left-context=4 right-context=500 num-log-count-features=1 "
      "output-stddevs=true\n"
      "component-node name=pool component=pool input=sums\n"
      "component name=b type=AffineComponent input-dim=11 output-dim=4\n"
      "component-node name=b component=b input=" +
      summary +
      "\n"
      "output-node name=output input=b\n");
}

constexpr const char *kSplice = "Append(Offset(input, -2), Offset(input, 3))";

// The network as it is written, on the CPU.
Matrix<float> Expected(const Nnet &nnet, const Matrix<float> &feats) {
  const Stream cpu;
  NnetRunner runner(cpu, nnet, {});
  runner.Prepare({1,
                  {{nnet.GetNodeIndex("input"), EvenTimes(0, feats.NumRows())}},
                  {{nnet.GetNodeIndex("output"), {0}}}});
  Upload(cpu, feats, runner.Input(0));
  runner.Forward();
  return ToHost(cpu, runner.Output(0));
}

void ExpectAsWritten(const Stream &stream, const Nnet &nnet, bool is_batched) {
  EXPECT_EQ(BatchedPoolingNnet::IfPossible(stream, kExact, nnet) != nullptr,
            is_batched);
  Rng rng;
  std::vector<Matrix<float>> utterances;
  size_t num_done = 0;
  XvectorComputer computer(
      stream, kExact, nnet, {-1, 1, true},
      [&](const std::string &key, const Vector<float> &xvector) {
        ASSERT_EQ(key, std::to_string(num_done));
        const Matrix<float> expected = Expected(nnet, utterances[num_done++]);
        for (int32 d = 0; d < expected.NumCols(); ++d)
          EXPECT_NEAR(xvector(d), expected(0, d), 1e-3) << key;
      });
  for (const int32 length : {9, 300, 503, 504, 505, 5000, 256, 17}) {
    utterances.push_back(RandomFrames(length, 3, rng.Gauss(), &rng));
    computer.Add(std::to_string(utterances.size() - 1), utterances.back());
  }
  computer.Flush();
  EXPECT_EQ(num_done, utterances.size());
}

TEST_P(XvectorTest, BatchesMatchSingleUtterances) {
  ExpectAsWritten(stream(), PoolingNnet(kSplice), true);
}

TEST_P(XvectorTest, OtherNetworksRunAlone) {
  for (const char *frames : {"Append(input, IfDefined(Offset(input, -1)))",
                             "Append(input, ReplaceIndex(input, t, 0))",
                             "Append(input, Round(input, 2))",
                             "Append(Offset(input, 1), Offset(input, 2))"})
    ExpectAsWritten(stream(), PoolingNnet(frames), false);
  ExpectAsWritten(stream(), PoolingNnet(kSplice, "Offset(pool, 7)"), false);
}

TEST_P(XvectorTest, RefusesAChunkWithinTheContext) {
  XvectorComputer computer(stream(), kExact, PoolingNnet(kSplice),
                           {10, 5, true}, nullptr);
  KALDI_EXPECT_ERROR(computer.Add("a", Matrix<float>(12, 3)),
                     "needs 6; raise --min-chunk-size");
}

KALDI_TEST_ON_EACH_DEVICE(XvectorTest);

}  // namespace

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
