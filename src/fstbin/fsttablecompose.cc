
#include "fstext/compose.h"
#include "fstext/fst-edits.h"
#include "fstext/stored-fst.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"
#include "util/table-specifier.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Composes two FSTs, whose arcs need not be sorted. Either or both may be a
table, and the output is then one too.

Usage: fsttablecompose [options] <left-fst> <right-fst> [<fst-out>]
 e.g.: fsttablecompose L_disambig.fst G.fst LG.fst
)";

StoredFst Sorted(Side side, StoredFst stored) {
  SortArcs(side, &stored.fst);
  return stored;
}

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    bool connect = true;
    ParseOptions po(kUsage);
    po.Register("connect", &connect,
                "Remove the states that are on no complete path");
    po.RegisterIgnored("match-side", std::string("left"));
    po.RegisterUnsupported("compose-filter", std::string("sequence"),
                           "use OpenFst's fstcompose for other filters");
    const auto [left_name, right_name, to] = po.Positional<2, 1>(argc, argv);
    const auto compose = [&](const StoredFst &left, const StoredFst &right) {
      StoredFst result{Compose(left.fst, right.fst),
                       {left.symbols.input, right.symbols.output}};
      if (connect) Connect(&result.fst);
      return result;
    };
    const bool left_is_table = ParseRspecifier(left_name).has_value();
    const bool right_is_table = ParseRspecifier(right_name).has_value();
    StoredFst left, right;
    if (!left_is_table) left = Sorted(Side::kOutput, ReadStoredFst(left_name));
    if (!right_is_table)
      right = Sorted(Side::kInput, ReadStoredFst(right_name));
    if (!left_is_table && !right_is_table) {
      WriteStoredFst(compose(left, right), to);
      return 0;
    }
    if (to.empty()) KALDI_ERR << "Give a table to write to, such as ark:-.";
    RandomAccessTableReader<StoredFst> rights(
        left_is_table && right_is_table ? right_name : "");
    TableWriter<StoredFst> writer(to);
    for (auto &[key, fst] :
         ReadTable<StoredFst>(left_is_table ? left_name : right_name)) {
      if (rights.IsOpen() && !rights.HasKey(key)) {
        KALDI_WARN << "Skipping " << key << ", which is not in " << right_name;
        continue;
      }
      if (rights.IsOpen()) right = Sorted(Side::kInput, rights.Value(key));
      (left_is_table ? left : right) =
          Sorted(left_is_table ? Side::kOutput : Side::kInput, std::move(fst));
      writer.Write(key, compose(left, right));
    }
    return writer.Close() > 0 ? 0 : 1;
  });
}
