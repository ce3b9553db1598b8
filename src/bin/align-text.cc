#include "util/edit-distance.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Writes each reference word beside the hypothesis word that it became, as in "a
a ; b <eps> ; c d".

Usage: align-text [options] <reference-rspecifier> <hypothesis-rspecifier> \
         <alignment-wspecifier>
 e.g.: align-text ark:data/test/text ark:hyp.txt ark,t:pairs.txt
)";

using Words = std::vector<std::string>;

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    std::string gap = "<eps>", separator = ";";
    ParseOptions po(kUsage);
    po.Register("special-symbol", &gap,
                "What stands opposite an inserted or deleted word");
    po.Register("separator", &separator, "What stands between pairs");
    const auto [references, hypotheses, to] = po.Positional<3>(argc, argv);
    RandomAccessTableReader<Words> hypothesis_of(hypotheses);
    TableWriter<Words> writer(to);
    int64 num_done = 0, num_failed = 0;
    for (const auto &[key, reference] : ReadTable<Words>(references)) {
      if (!hypothesis_of.HasKey(key)) {
        KALDI_WARN << "There is no hypothesis for " << key << " in "
                   << hypotheses;
        ++num_failed;
        continue;
      }
      Words line;
      for (const auto &[said, heard] :
           AlignWords(reference, hypothesis_of.Value(key))) {
        if (said == gap || heard == gap)
          KALDI_ERR << "The words of " << key << " hold " << gap
                    << "; choose another --special-symbol.";
        if (!line.empty()) line.push_back(separator);
        line.push_back(said.empty() ? gap : said);
        line.push_back(heard.empty() ? gap : heard);
      }
      writer.Write(key, line);
      ++num_done;
    }
    writer.Close();
    KALDI_LOG << "Done " << num_done << " sentences, failed for " << num_failed;
    return num_done > 0 ? 0 : 1;
  });
}
