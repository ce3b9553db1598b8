#include <iostream>
#include <sstream>

#include "fstext/symbol-map.h"
#include "lat/lattice-tables.h"
#include "lat/oracle-path.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Writes the words of the path in each lattice that is closest to a transcript,
and optionally its number of errors.

Usage: lattice-oracle [options] <lattice-rspecifier> <transcripts-rspecifier> \
         <words-wspecifier> [<errors-wspecifier>]
 e.g.: lattice-oracle ark:lat.ark ark:text.int ark,t:closest.int
)";

IntegerSet ReadWords(const std::string &rxfilename, const SymbolMap &symbols) {
  const auto ids = symbols.Ids();
  std::vector<int32> words;
  ReadFrom(rxfilename, [&](std::istream &is) {
    for (std::string word; is >> word;) {
      if (ids.count(word) == 0)
        KALDI_ERR << word << " is not in --word-symbol-table; remove it.";
      words.push_back(ids.at(word));
    }
  });
  return IntegerSet(std::move(words));
}

// Scripts parse this.
std::string Describe(const EditCounts &edits, size_t num_words) {
  std::ostringstream text;
  text << "%WER "
       << 100.0 * static_cast<double>(edits.Total()) /
              static_cast<double>(num_words)
       << " [ " << edits.Total() << " / " << num_words << ", "
       << edits.insertions << " insertions, " << edits.deletions
       << " deletions, " << edits.substitutions << " substitutions ]";
  return text.str();
}

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    std::string wildcard_list, wildcard_file, symbol_table, paths_table;
    ParseOptions po(kUsage);
    po.Register("wildcard-symbols", &wildcard_list,
                "Word ids that never count as errors, such as 2:5");
    po.Register("wildcard-symbols-list", &wildcard_file,
                "File of such words as text; needs --word-symbol-table");
    po.Register("word-symbol-table", &symbol_table,
                "words.txt, to print each path and transcript to the log");
    po.Register("write-lattices", &paths_table,
                "Table to write each path to, as a lattice");
    const auto args = po.Positional<3, 1>(argc, argv);
    if (!wildcard_file.empty() &&
        (symbol_table.empty() || !wildcard_list.empty()))
      KALDI_ERR << "--wildcard-symbols-list needs --word-symbol-table, and "
                   "excludes --wildcard-symbols.";
    const SymbolMap symbols(symbol_table);
    const IntegerSet wildcards =
        wildcard_file.empty() ? IntegerSet(wildcard_list, "--wildcard-symbols")
                              : ReadWords(wildcard_file, symbols);
    RandomAccessTableReader<std::vector<int32>> transcripts(args[1]);
    TableWriter<std::vector<int32>> words(args[2]);
    TableWriter<int32> errors(args[3]);
    EditCounts total;
    size_t num_words = 0;
    const LatticeCounts counts = EditLattices(
        args[0], paths_table,
        [&](const std::string &key, FlatLattice *lattice) {
          if (!transcripts.HasKey(key)) {
            KALDI_WARN << "No transcript for utterance " << key << " in "
                       << args[1];
            return false;
          }
          TopSortAndTrim(lattice);
          if (!HasPaths(key, *lattice)) return false;
          OraclePath oracle(*lattice, transcripts.Value(key), wildcards);
          KALDI_LOG << "Utterance " << key << ": "
                    << Describe(oracle.edits, oracle.reference.size());
          if (!symbols.Empty())
            std::cerr << key + " (oracle) " + symbols.Join(oracle.words) +
                             '\n' + key + " (reference) " +
                             symbols.Join(oracle.reference) + '\n';
          words.Write(key, oracle.words);
          errors.Write(key, static_cast<int32>(oracle.edits.Total()));
          total.insertions += oracle.edits.insertions;
          total.deletions += oracle.edits.deletions;
          total.substitutions += oracle.edits.substitutions;
          num_words += oracle.reference.size();
          *lattice = std::move(oracle.path);
          return true;
        });
    words.Close();
    errors.Close();
    KALDI_LOG << "Overall " << Describe(total, num_words);
    KALDI_LOG << "Scored " << counts.done << " lattices, failed for "
              << counts.failed;
    return 0;
  });
}
