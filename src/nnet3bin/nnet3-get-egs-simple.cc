#include <deque>

#include "nnet3train/nnet-example.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;
using namespace kaldi::nnet3;

constexpr const char *kUsage = R"(
Makes one example for each key of the first table, with each table's whole
matrix under the name before it. Rows count as frames, from 0.

Usage: nnet3-get-egs-simple [options] <name>=<rspecifier>... <egs-wspecifier>
 e.g.: nnet3-get-egs-simple input=scp:images.scp output=ark:labels.ark \
         ark:egs.ark
)";

struct NamedTable {
  explicit NamedTable(const std::string &argument)
      : name(argument.substr(0, argument.find('='))) {
    if (name.empty() || name == argument ||
        name.find_first_of(" \t\n:") != std::string::npos)
      KALDI_ERR << "Expected a node's name, '=' and a table, as in "
                   "input=scp:feats.scp, not "
                << argument;
    rspecifier = argument.substr(name.size() + 1);
  }

  std::string name, rspecifier;
};

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    const std::vector<std::string> args = po.Arguments(argc, argv, 2, argc + 2);
    const std::vector<NamedTable> tables(args.begin(), args.end() - 1);
    SequentialTableReader<GeneralMatrix> first(tables[0].rspecifier);
    std::deque<RandomAccessTableReader<GeneralMatrix>> others;
    for (size_t i = 1; i < tables.size(); ++i)
      others.emplace_back(tables[i].rspecifier);
    TableWriter<NnetExample> writer(args.back());
    int64 num_failed = 0;
    for (const auto &[key, matrix] : first) {
      NnetExample example;
      for (size_t i = 0; i < tables.size(); ++i) {
        const GeneralMatrix *rows = i == 0 ? &matrix
                                    : others[i - 1].HasKey(key)
                                        ? &others[i - 1].Value(key)
                                        : nullptr;
        if (rows == nullptr || rows->NumRows() == 0) {
          KALDI_WARN << "Skipping " << key << ", which has no rows in "
                     << tables[i].rspecifier;
          ++num_failed;
          break;
        }
        example.io.emplace_back(tables[i].name, 0, *rows);
      }
      if (example.io.size() == tables.size()) writer.Write(key, example);
    }
    const int64 num_done = writer.Close();
    KALDI_LOG << "Made " << num_done << " examples; " << num_failed
              << " had errors.";
    return num_done > 0 ? 0 : 1;
  });
}
