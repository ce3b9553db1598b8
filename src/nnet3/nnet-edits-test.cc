#include "nnet3/nnet-edits.h"

#include "matrix/linear-algebra.h"
#include "nnet3/nnet-dropout-component.h"
#include "nnet3/nnet-fixed-component.h"
#include "nnet3/nnet-updatable-component.h"
#include "testing/expect-error.h"
#include "testing/nnet-text.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

class EditsTest : public ::testing::Test {
 protected:
  // The first layer's singular values are 4, 3, 2 and 1.
  EditsTest() {
    for (int32 i = 0; i < 4; ++i)
      Get("layer1").linear_params(i, 7 - i) = 1.0f + static_cast<float>(i);
  }

  void Edit(const std::string &edits) {
    NnetEditOptions options;
    options.edits = edits;
    options.ApplyEdits(&nnet_);
  }
  template <typename T = UpdatableComponent>
  T &Get(const std::string &name) {
    const int32 c = nnet_.GetComponentIndex(name);
    KALDI_ASSERT(c >= 0);
    return dynamic_cast<T &>(*nnet_.GetComponent(c));
  }
  static void ExpectOnlyTheLargestTwo(const Matrix<float> &weights) {
    Matrix<float> error = weights;
    error(2, 5) -= 3.0f;
    error(3, 4) -= 4.0f;
    EXPECT_LT(Dot(error.Elements(), error.Elements()), 1e-10);
  }

  Nnet nnet_ = NnetFromConfig(R"(
input-node name=input dim=8
component name=layer1 type=AffineComponent input-dim=8 output-dim=4 param-stddev=0 max-change=2
component-node name=layer1 component=layer1 input=Offset(input, 1)
component name=drop type=GeneralDropoutComponent dim=4
component-node name=drop component=drop input=layer1
component name=layer2 type=LinearComponent input-dim=4 output-dim=2 learning-rate-factor=4
component-node name=layer2 component=layer2 input=drop
output-node name=output input=layer1
output-node name=output-xent input=layer2
)");
};

TEST_F(EditsTest, SettingsGoToMatchingComponents) {
  Edit(
      "set-learning-rate name=*2 learning-rate=0.5; set-dropout-proportion "
      "proportion=0.125; set-learning-rate-factor name=layer1 "
      "learning-rate-factor=3");
  EXPECT_EQ(Get("layer1").learning_rate, 0.001f);
  EXPECT_EQ(Get("layer1").learning_rate_factor, 3.0f);
  EXPECT_EQ(Get("layer2").learning_rate, 2.0f);
  EXPECT_EQ(Get<GeneralDropoutComponent>("drop").dropout_proportion, 0.125f);
}

TEST_F(EditsTest, RemovesAnOutputAndWhatOnlyItUsed) {
  Edit("remove-output-nodes name=*-xent; remove-orphan-nodes");
  EXPECT_EQ(nnet_.NumNodes(), 3);
  EXPECT_EQ(nnet_.NumComponents(), 3);
  Edit("remove-orphan-components; rename-node old-name=output new-name=top");
  EXPECT_EQ(nnet_.NumComponents(), 1);
  EXPECT_EQ(nnet_.OutputDim("top"), 4);
}

TEST_F(EditsTest, FixesAffineComponents) {
  const float bias = Get("layer1").bias_params(0);
  Edit("convert-to-fixed-affine");
  EXPECT_EQ(Get<FixedAffineComponent>("layer1").linear_params(3, 4), 4.0f);
  EXPECT_EQ(Get<FixedAffineComponent>("layer1").bias_params(0), bias);
  EXPECT_EQ(Get("layer2").Type(), "LinearComponent");
}

TEST_F(EditsTest, ReducesRank) {
  Edit("reduce-rank name=layer1 rank=2");
  ExpectOnlyTheLargestTwo(Get("layer1").linear_params);
}

TEST_F(EditsTest, FactorizesByEnergy) {
  Edit("apply-svd name=layer1 energy-threshold=0.8");  // 16 + 9 of 30
  Matrix<float> product(4, 8);
  Gemm(1.0f, Get("layer1_b").linear_params, kNoTrans,
       Get("layer1_a").linear_params, kNoTrans, 0.0f, product);
  ExpectOnlyTheLargestTwo(product);
  EXPECT_EQ(Get("layer1_a").max_change, 2.0f);
  EXPECT_EQ(nnet_.GetComponentIndex("layer1"), -1);
  EXPECT_NE(Serialized(nnet_, false)
                .find("name=layer1_a component=layer1_a input=Offset(input, "
                      "1)\ncomponent-node name=layer1_b component=layer1_b "
                      "input=layer1_a\ncomponent-node name=drop component=drop "
                      "input=layer1_b\n"),
            std::string::npos);
}

TEST_F(EditsTest, KeepsALayerThatFactorsWouldEnlarge) {
  const std::string before = Serialized(nnet_, true);
  Edit("apply-svd name=* bottleneck-dim=3");
  EXPECT_EQ(Serialized(nnet_, true), before);
}

TEST_F(EditsTest, BadEditsNameTheFault) {
  KALDI_EXPECT_ERROR(Edit("prune"), "'prune'");
  KALDI_EXPECT_ERROR(Edit("set-learning-rate rate=1"), "learning-rate=");
  KALDI_EXPECT_ERROR(Edit("remove-orphans all=true"), "'all'");
  KALDI_EXPECT_ERROR(Edit("apply-svd name=*"), "bottleneck-dim");
  KALDI_EXPECT_ERROR(Edit("rename-node old-name=x new-name=y"), "node 'x'");
  KALDI_EXPECT_ERROR(Edit("rename-node old-name=drop new-name=input"),
                     "already");
  KALDI_EXPECT_ERROR(Edit("set-dropout-proportion proportion=2"),
                     "dropout-proportion must");
  KALDI_EXPECT_ERROR(Edit("remove-output-nodes name=*"), "one output-node");
}

}  // namespace

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
