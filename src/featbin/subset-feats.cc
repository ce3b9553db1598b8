#include <unordered_set>

#include "matrix/kaldi-matrix.h"
#include "util/kaldi-io.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"
#include "util/text-utils.h"

using namespace kaldi;

namespace {

constexpr const char *kUsage = R"(
Copies the first few utterances, or those that a list includes or leaves out.

Usage: subset-feats [options] <feats-rspecifier> <feats-wspecifier>
 e.g.: subset-feats --n=10 scp:feats.scp ark:-
)";

std::unordered_set<std::string> ReadFirstWords(const std::string &rxfilename) {
  std::unordered_set<std::string> words;
  ReadFrom(rxfilename, [&](std::istream &is) {
    LineReader lines(is);
    for (std::string line; lines.Next(&line);)
      if (!Trim(line).empty()) words.insert(Split(line)[0]);
  });
  return words;
}

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    int32 n = 10;
    std::string include, exclude;
    ParseOptions po(kUsage);
    po.Register("n", &n, "Number of utterances to copy, without a list");
    po.Register("include", &include,
                "File whose lines start with the keys to copy");
    po.Register("exclude", &exclude,
                "File whose lines start with the keys not to copy");
    const auto [from, to] = po.Positional<2>(argc, argv);
    const bool by_list = !include.empty() || !exclude.empty();
    if ((!include.empty() && !exclude.empty()) || (by_list && n != 10))
      KALDI_ERR << "Give only one of --n, --include and --exclude.";
    if (n < 1) KALDI_ERR << "--n=" << n << " must be at least 1.";

    std::unordered_set<std::string> listed;
    if (by_list) listed = ReadFirstWords(include + exclude);
    SequentialTableReader<Matrix<float>> reader(from);
    TableWriter<Matrix<float>> writer(to);
    for (const auto &[key, feats] : reader) {
      if ((listed.count(key) > 0) != include.empty()) writer.Write(key, feats);
      if (!by_list && --n == 0) break;
    }
    const int64 count = writer.Close();
    KALDI_LOG << "Copied " << count << " feature matrices.";
    return count > 0 || !by_list ? 0 : 1;
  });
}
