#include <cmath>
#include <iomanip>

#include "speaker/trials.h"
#include "util/parse-options.h"
#include "util/program.h"
#include "util/text-records.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Prints the equal error rate in percent, from lines of a score and "target" or
"nontarget". Targets should score higher.

Usage: compute-eer [options] <scores>
 e.g.: compute-eer labelled_scores
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    const auto [from] = po.Positional<1>(argc, argv);
    std::vector<float> targets, nontargets;
    ForEachRecord(
        from, "score label", [&](const std::vector<std::string> &fields) {
          float score = 0;
          if (!ParseNumber(fields[0], &score) || std::isnan(score) ||
              (fields[1] != "target" && fields[1] != "nontarget"))
            KALDI_ERR << "Expected a number and then target or nontarget, not '"
                      << fields[0] << ' ' << fields[1] << "'.";
          (fields[1] == "target" ? targets : nontargets).push_back(score);
        });
    if (targets.empty() || nontargets.empty())
      KALDI_ERR << from << " has no "
                << (targets.empty() ? "target" : "nontarget")
                << " scores; give trials of both kinds.";
    const EqualError error =
        FindEqualError(std::move(targets), std::move(nontargets));
    // In single precision, so that the last digit is that of Kaldi's.
    const double percent = 100.0 * static_cast<float>(error.rate);
    KALDI_LOG << "Equal error rate is " << percent << "%, at threshold "
              << error.threshold;
    WriteTo("-",
            [&](std::ostream &os) { os << std::setprecision(4) << percent; });
    return 0;
  });
}
