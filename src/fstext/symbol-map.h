#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "base/kaldi-types.h"

namespace kaldi {
inline namespace cortado {

// A text symbol table, such as words.txt: a symbol and its id on each line.
class SymbolMap {
 public:
  // An empty `rxfilename` makes an empty table.
  explicit SymbolMap(const std::string &rxfilename = "");
  // The output symbols in a binary FST's header; empty if it has none.
  static SymbolMap EmbeddedIn(const std::string &fst_rxfilename);

  bool Empty() const { return symbols_.empty(); }
  // Throws, naming the file, if `id` is absent.
  const std::string &Symbol(int32 id) const;
  // The symbols of `ids`, separated by spaces.
  std::string Join(const std::vector<int32> &ids) const;

  // The table the other way round.
  std::unordered_map<std::string, int32> Ids() const;

 private:
  std::string rxfilename_;
  std::unordered_map<int32, std::string> symbols_;
};

}  // namespace cortado
}  // namespace kaldi
