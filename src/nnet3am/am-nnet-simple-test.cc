#include "nnet3am/am-nnet-simple.h"

#include "testing/expect-error.h"
#include "testing/nnet-text.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

Nnet NnetWith(const std::string &output) {
  return NnetFromConfig("input-node name=input dim=1\noutput-node " + output);
}

AmNnetSimple TwoPdfModel() {
  AmNnetSimple model(NnetWith(
      "name=output input=Append(Offset(input, -2), Offset(input, 3))"));
  Vector<float> priors(2);
  priors(0) = 0.75f;
  priors(1) = 0.25f;
  model.SetPriors(priors);
  return model;
}

TEST(AmNnetSimpleTest, KeepsContextAndPriorsInBothFormats) {
  const std::string start =
      "input-dim: 1\nivector-dim: -1\nnum-pdfs: 2\nprior-dimension: "
      "2\nprior-sum: 1\nprior-min: 0.25\nprior-max: 0.75\n# Nnet info "
      "follows.\n";
  for (const bool binary : {false, true}) {
    const auto model =
        Deserialized<AmNnetSimple>(Serialized(TwoPdfModel(), binary), binary);
    EXPECT_EQ(model.LeftContext(), 2);
    EXPECT_EQ(model.RightContext(), 3);
    EXPECT_EQ(model.Info().substr(0, start.size()), start);
  }
}

TEST(AmNnetSimpleTest, PriorsMustFitTheNetwork) {
  AmNnetSimple model = TwoPdfModel();
  KALDI_EXPECT_ERROR(model.SetPriors(Vector<float>(3)), "3 priors");
  model.SetNnet(NnetWith("name=output input=Append(input, input)"));
  EXPECT_EQ(model.Priors().Dim(), 2);
  model.SetNnet(NnetWith("name=output input=input"));
  EXPECT_EQ(model.Priors().Dim(), 0);
}

TEST(AmNnetSimpleTest, NeedsTheUsualNodeNames) {
  KALDI_EXPECT_ERROR(AmNnetSimple{NnetWith("name=top input=input")},
                     "'output'");
}

}  // namespace

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
