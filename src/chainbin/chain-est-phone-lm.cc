
#include "chain/phone-language-model.h"
#include "util/entry-context.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Estimates the phone language model of the denominator graph.

Usage: chain-est-phone-lm [options] <phones-rspecifier> <fst-out>
 e.g.: chain-est-phone-lm 'ark:ali-to-phones final.mdl ark:ali.ark ark:- |' \
         phone_lm.fst
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    chain::PhoneLmOptions options;
    ParseOptions po(kUsage);
    options.Register(&po);
    po.RegisterIgnored("binary", true);
    const auto [from, to] = po.Positional<2>(argc, argv);
    chain::PhoneLmEstimator estimator(options);
    for (const auto &entry : ReadTable<std::vector<int32>>(from))
      WithEntryContext("Utterance", entry.first, from,
                       [&] { estimator.AddSentence(entry.second); });
    WriteFlatFst(estimator.Estimate(), to);
    return 0;
  });
}
