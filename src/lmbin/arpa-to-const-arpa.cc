
#include "base/number-text.h"
#include "lm/const-arpa-writer.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"
#include "util/text-utils.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Packs an ARPA language model, whose words are integer ids, for
lattice-lmrescore-const-arpa.

Usage: arpa-to-const-arpa [options] <arpa-in> <const-arpa-out>
 e.g.: arpa-to-const-arpa --bos-symbol=584 --eos-symbol=585 --unk-symbol=1 \
         lm.int.arpa G.carpa
)";

std::optional<int32> IdOf(std::string_view word) {
  int32 id = 0;
  if (!ParseNumber(word, &id) || id < 0)
    KALDI_ERR << Quoted(word)
              << " is not a word id; map the words with utils/map_arpa_lm.pl.";
  return id;
}

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    int32 start = -1, end = -1, unknown = -1, max_warnings = 30;
    ParseOptions po(kUsage);
    po.Register("bos-symbol", &start, "The id of <s>; required");
    po.Register("eos-symbol", &end, "The id of </s>; required");
    po.Register("unk-symbol", &unknown,
                "The id that stands for words outside the model; -1 for none");
    po.Register("max-arpa-warnings", &max_warnings,
                "Most warnings about skipped n-grams; -1 for all");
    const auto arguments = po.Positional<2>(argc, argv);
    if (start < 1 || end < 1 || start == end)
      KALDI_ERR
          << "Give the ids of <s> and </s> with --bos-symbol and --eos-symbol.";
    const ArpaModel model(arguments[0], {IdOf, start, end}, max_warnings);
    WriteTo(arguments[1],
            [&](std::ostream &os) { WriteConstArpa(model, unknown, os); });
    return 0;
  });
}
