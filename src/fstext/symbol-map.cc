#include "fstext/symbol-map.h"

#include <limits>

#include "fstext/fst-file.h"
#include "util/kaldi-io.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

SymbolMap::SymbolMap(const std::string &rxfilename) : rxfilename_(rxfilename) {
  if (rxfilename.empty()) return;
  ReadFrom(rxfilename, [&](std::istream &is) {
    LineReader reader(is);
    for (std::string line; reader.Next(&line);) {
      std::vector<std::string> fields = Split(line);
      if (fields.empty()) continue;
      int32 id = 0;
      if (fields.size() != 2 || !ParseNumber(fields[1], &id) || id < 0)
        KALDI_ERR << "Line " << reader.LineNumber()
                  << " should be a symbol and its id, as in words.txt.";
      symbols_.emplace(id, std::move(fields[0]));
    }
    if (symbols_.empty()) KALDI_ERR << "The symbol table is empty.";
  });
}

SymbolMap SymbolMap::EmbeddedIn(const std::string &fst_rxfilename) {
  SymbolMap map;
  map.rxfilename_ = fst_rxfilename;
  ReadFrom(fst_rxfilename, [&](std::istream &is) {
    FstFileHeader().Read(is, [&](std::string symbol, int64 id) {
      if (id < 0 || id > std::numeric_limits<int32>::max())
        KALDI_ERR << "The FST's symbol table has the id " << id << '.';
      map.symbols_.emplace(static_cast<int32>(id), std::move(symbol));
    });
  });
  return map;
}

const std::string &SymbolMap::Symbol(int32 id) const {
  const auto found = symbols_.find(id);
  if (found == symbols_.end())
    KALDI_ERR << "Id " << id << " is not in the symbol table " << rxfilename_
              << "; use the table that the graph was built with.";
  return found->second;
}

std::unordered_map<std::string, int32> SymbolMap::Ids() const {
  std::unordered_map<std::string, int32> ids;
  for (const auto &[id, symbol] : symbols_) ids.emplace(symbol, id);
  return ids;
}

std::string SymbolMap::Join(const std::vector<int32> &ids) const {
  std::string text;
  for (const int32 id : ids) {
    if (!text.empty()) text += ' ';
    text += Symbol(id);
  }
  return text;
}

}  // namespace cortado
}  // namespace kaldi
