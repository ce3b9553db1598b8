
#include "fstext/compose.h"
#include "fstext/fst-edits.h"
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

FlatFst Sorted(Side side, FlatFst fst) {
  SortArcs(side, &fst);
  return fst;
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
    const auto compose = [&](const FlatFst &left, const FlatFst &right) {
      FlatFst result = Compose(left, right);
      if (connect) Connect(&result);
      return result;
    };
    const bool left_is_table = ParseRspecifier(left_name).has_value();
    const bool right_is_table = ParseRspecifier(right_name).has_value();
    FlatFst left, right;
    if (!left_is_table) left = Sorted(Side::kOutput, ReadFlatFst(left_name));
    if (!right_is_table) right = Sorted(Side::kInput, ReadFlatFst(right_name));
    if (!left_is_table && !right_is_table) {
      WriteFlatFst(compose(left, right), to);
      return 0;
    }
    if (to.empty()) KALDI_ERR << "Give a table to write to, such as ark:-.";
    RandomAccessTableReader<FlatFst> rights(
        left_is_table && right_is_table ? right_name : "");
    TableWriter<FlatFst> writer(to);
    for (auto &[key, fst] :
         ReadTable<FlatFst>(left_is_table ? left_name : right_name)) {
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
