#include "recipe/example-dealer.h"

#include <gtest/gtest.h>

#include <set>

#include "testing/chain-samples.h"
#include "testing/expect-error.h"
#include "testing/scratch-dir.h"
#include "util/kaldi-table.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

class ExampleDealerTest : public testing::Test {
 protected:
  std::multiset<std::string> KeysIn(const std::string &name) const {
    std::multiset<std::string> keys;
    for (const auto &entry :
         ReadTable<NnetChainExample>("ark:" + dir_.Path(name)))
      keys.insert(entry.first);
    return keys;
  }

  static ExampleDealer::Example Named(const std::string &key) {
    Rng rng(1);
    NnetIo input;
    input.name = "input";
    input.indexes = {{0, 0}};
    input.features = Matrix<float>(1, 2);
    const NnetChainSupervision output{
        "output",
        {{0, 0}},
        chain::RandomSupervision(/*constrained=*/true, 1, 4, &rng),
        {}};
    return {key, {{input}, {output}}};
  }

  const ScratchDir dir_;
  ExampleDealerOptions options_;
};

TEST_F(ExampleDealerTest, ArchivesShareTheExamplesEvenlyAndLackTheHeldOut) {
  options_.num_archives = 3;
  options_.num_diagnostic = 5;
  options_.num_combine = 1000;
  ExampleDealer dealer(options_, dir_.Path(""), /*seed=*/1);
  std::multiset<std::string> given;
  for (int i = 0; i < 100; ++i)
    dealer.Deal(Named(*given.insert(std::to_string(1000 + i))));
  dealer.HoldOut(Named("held"));
  EXPECT_EQ(dealer.Close(), 100);

  std::multiset<std::string> dealt;
  for (const char *name : {"cegs.1.ark", "cegs.2.ark", "cegs.3.ark"}) {
    std::multiset<std::string> keys = KeysIn(name);
    EXPECT_NEAR(static_cast<double>(keys.size()), 33.5, 0.5);
    dealt.merge(keys);
  }
  EXPECT_EQ(dealt, given);
  EXPECT_EQ(KeysIn("combine.cegs"), given);
  EXPECT_EQ(KeysIn("valid_diagnostic.cegs"),
            std::multiset<std::string>{"held"});
  const std::multiset<std::string> sample = KeysIn("train_diagnostic.cegs");
  ASSERT_EQ(sample.size(), 5U);
  // It is drawn from all of them, and not only from the first.
  EXPECT_GT(*sample.rbegin(), "1020");
}

TEST_F(ExampleDealerTest, OnlyAShardMayHaveAnEmptySample) {
  const auto deal_one = [this] {
    ExampleDealer dealer(options_, dir_.Path(""), /*seed=*/1);
    dealer.Deal(Named("only"));
    return dealer.Close();
  };
  KALDI_EXPECT_ERROR(deal_one(), "valid_diagnostic.cegs");
  options_.allows_empty_samples = true;
  EXPECT_EQ(deal_one(), 1);
  EXPECT_TRUE(KeysIn("valid_diagnostic.cegs").empty());
}

}  // namespace

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
