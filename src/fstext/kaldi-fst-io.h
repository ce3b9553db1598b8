// OpenFst's own types, through our checked reader. Including this is slow;
// prefer fstext/flat-fst.h.

#pragma once

#include <fst/vector-fst.h>

#include <functional>
#include <string>

#include "fstext/flat-fst.h"

namespace kaldi {
inline namespace cortado {

FlatFst ToFlatFst(const fst::Fst<fst::StdArc> &fst);
fst::StdVectorFst ToVectorFst(const FlatFst &flat);

KALDI_DECLARE_OBJECT_FORMAT(fst::StdVectorFst);

// From an id to its symbol; throws if there is none. `symbols` must outlive it.
std::function<std::string(int32)> SpellerOf(const fst::SymbolTable &symbols);

}  // namespace cortado
}  // namespace kaldi

namespace fst {
inline namespace cortado {

// These throw on failure. The caller owns a returned pointer.
StdVectorFst *ReadFstKaldi(const std::string &rxfilename);
void ReadFstKaldi(const std::string &rxfilename, StdVectorFst *fst);
// Without `throw_on_error`, warns and returns null instead.
Fst<StdArc> *ReadFstKaldiGeneric(const std::string &rxfilename,
                                 bool throw_on_error = true);
void WriteFstKaldi(const StdVectorFst &fst, const std::string &wxfilename);

}  // namespace cortado
}  // namespace fst
