#include <map>

#include "fstext/fst-edits.h"
#include "fstext/kaldi-fst-io.h"
#include "fstext/symbol-map.h"
#include "lm/arpa-to-fst.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Turns an ARPA language model into the grammar G. With --disambig-symbol,
back-off arcs have that input and the sentence marks are left out, as graph
building needs.

Usage: arpa2fst [options] <arpa-in> [<fst-out>]
 e.g.: arpa2fst --disambig-symbol=#0 --read-symbol-table=words.txt lm.arpa \
         G.fst
)";

class Words {
 public:
  // Without a file, the table grows as words are seen.
  explicit Words(const std::string &rxfilename)
      : rxfilename_(rxfilename), ids_(SymbolMap(rxfilename).Ids()) {
    if (rxfilename.empty()) ids_.emplace("<eps>", 0);
    for (const auto &entry : ids_)
      next_id_ = std::max(next_id_, entry.second + 1);
  }

  int32 FindOrAdd(const std::string &word) {
    const auto [entry, is_new] = ids_.emplace(word, next_id_);
    next_id_ += is_new ? 1 : 0;
    return entry->second;
  }

  std::optional<int32> Find(std::string_view word) {
    if (rxfilename_.empty()) return FindOrAdd(std::string(word));
    const auto found = ids_.find(std::string(word));
    return found == ids_.end() ? std::nullopt : std::optional(found->second);
  }

  fst::SymbolTable ForOpenFst() const {
    std::map<int32, std::string> sorted;
    for (const auto &[word, id] : ids_) sorted.emplace(id, word);
    fst::SymbolTable table("words");
    for (const auto &[id, word] : sorted) table.AddSymbol(word, id);
    return table;
  }

 private:
  std::string rxfilename_;
  std::unordered_map<std::string, int32> ids_;
  int32 next_id_ = 0;
};

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    std::string start = "<s>", end = "</s>", backoff, table_in, table_out;
    bool sort = true, keep_symbols = false;
    int32 max_warnings = 30;
    ParseOptions po(kUsage);
    po.Register("bos-symbol", &start, "The word that starts a sentence");
    po.Register("eos-symbol", &end, "The word that ends a sentence");
    po.Register("disambig-symbol", &backoff,
                "The input of back-off arcs, usually #0");
    po.Register("read-symbol-table", &table_in,
                "words.txt; n-grams with other words are skipped");
    po.Register("write-symbol-table", &table_out,
                "File to write the symbol table to");
    po.Register(
        "keep-symbols", &keep_symbols,
        "Store the table in the FST; always, if none is read or written");
    po.Register("ilabel-sort", &sort, "Sort the arcs by input label");
    po.Register("max-arpa-warnings", &max_warnings,
                "Most warnings about skipped n-grams; -1 for all");
    const auto [from, to] = po.Positional<1, 1>(argc, argv);

    Words words(table_in);
    const std::optional<int32> backoff_label =
        backoff.empty() ? 0 : words.Find(backoff);
    if (!backoff_label)
      KALDI_ERR << "--disambig-symbol=" << backoff << " is not in " << table_in
                << "; add it.";
    const auto label_of = [&](std::string_view word) {
      const std::optional<int32> label = words.Find(word);
      if (label == 0 || label == backoff_label)
        KALDI_ERR << from << " has the word " << word
                  << ", which stands for epsilon or is the --disambig-symbol; "
                     "remove it from the text, and make the model again.";
      return label;
    };
    const ArpaModel model(
        from, {label_of, words.FindOrAdd(start), words.FindOrAdd(end)},
        max_warnings);
    FlatFst grammar = ArpaToFst(model, *backoff_label);
    if (sort) SortArcs(Side::kInput, &grammar);

    if (!table_out.empty())
      WriteTo(table_out,
              [&](std::ostream &os) { words.ForOpenFst().WriteText(os); });
    if (keep_symbols || (table_in.empty() && table_out.empty())) {
      fst::StdVectorFst with_symbols = ToVectorFst(grammar);
      const fst::SymbolTable table = words.ForOpenFst();
      with_symbols.SetInputSymbols(&table);
      with_symbols.SetOutputSymbols(&table);
      WriteTo(to, [&](std::ostream &os) {
        with_symbols.Write(os, fst::FstWriteOptions());
      });
    } else {
      WriteFlatFst(grammar, to);
    }
    return 0;
  });
}
