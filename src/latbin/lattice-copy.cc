#include <set>

#include "lat/lattice-tables.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"
#include "util/text-utils.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Copies lattices, or some of them, between binary and text and between the
compact and the state-level form.

Usage: lattice-copy [options] <lattice-rspecifier> <lattice-wspecifier>
 e.g.: lattice-copy 'ark:gunzip -c lat.1.gz |' ark,t:-
)";

std::set<std::string> FirstWordsOfLines(const std::string &rxfilename) {
  std::set<std::string> keys;
  if (rxfilename.empty()) return keys;
  ReadFrom(rxfilename, [&](std::istream &is) {
    LineReader lines(is);
    for (std::string line; lines.Next(&line);) {
      const std::vector<std::string> words = Split(line);
      if (!words.empty()) keys.insert(words[0]);
    }
  });
  return keys;
}

struct Selection {
  std::set<std::string> keys;
  bool include = false;
};

// Returns the number copied, and takes the keys it sees from `missing`.
template <typename Lattice>
int64 Copy(const std::string &from, const std::string &to,
           const Selection &selection, std::set<std::string> *missing) {
  SequentialTableReader<Lattice> reader(from);
  TableWriter<Lattice> writer(to);
  for (const auto &[key, lattice] : reader) {
    if ((selection.keys.count(key) > 0) == selection.include)
      writer.Write(key, lattice);
    missing->erase(key);
  }
  return writer.Close();
}

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    bool write_compact = true, ignore_missing = false;
    std::string include, exclude;
    ParseOptions po(kUsage);
    po.Register("write-compact", &write_compact,
                "Write the compact form, with a word on each arc");
    po.Register("include", &include,
                "Copy only the keys that begin the lines of this file");
    po.Register("exclude", &exclude,
                "Leave out the keys that begin the lines of this file");
    po.Register("ignore-missing", &ignore_missing,
                "Succeed even if nothing was copied");
    const auto [from, to] = po.Positional<2>(argc, argv);
    if (!include.empty() && !exclude.empty())
      KALDI_ERR << "Give --include or --exclude, not both.";
    const Selection selection{FirstWordsOfLines(include + exclude),
                              !include.empty()};
    std::set<std::string> missing = selection.keys;
    const int64 count =
        (write_compact ? Copy<FlatLattice>
                       : Copy<RawLattice>)(from, to, selection, &missing);
    if (selection.include && !missing.empty() && !ignore_missing)
      KALDI_WARN << missing.size() << " keys of " << include << " are not in "
                 << from << ", such as " << *missing.begin();
    KALDI_LOG << "Done copying " << count << " lattices.";
    return count > 0 || ignore_missing ? 0 : 1;
  });
}
