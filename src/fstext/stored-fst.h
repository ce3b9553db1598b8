// For programs that pass an FST on: they keep the symbol tables in its file.

#pragma once

#include <functional>
#include <string>

#include "fstext/flat-fst.h"
#include "fstext/fst-file.h"

namespace kaldi {
inline namespace cortado {

struct StoredFst {
  FlatFst fst;
  StoredSymbols symbols;

  void Read(std::istream &is, bool binary);
  void Write(std::ostream &os, bool binary) const {
    WriteFst(os, binary, fst, symbols);
  }
};

KALDI_DECLARE_OBJECT_FORMAT(StoredFst);

StoredFst ReadStoredFst(const std::string &rxfilename);
void WriteStoredFst(const StoredFst &stored, const std::string &wxfilename);

// Copies a binary FST, or a table of FSTs, through `edit`.
void EditFsts(const std::string &from, const std::string &to,
              const std::function<void(FlatFst *)> &edit);

}  // namespace cortado
}  // namespace kaldi
