// Writes the files that a LookaheadFst reads, with OpenFst's classes, so that
// no plugin of its programs is needed.

#pragma once

#include <map>
#include <string>

#include "fstext/flat-fst.h"

namespace kaldi {
inline namespace cortado {

// Writes the type "olabel_lookahead", which renumbers the outputs. Returns each
// one's new number. The grammar's inputs must be renumbered likewise.
std::map<int32, int32> WriteLookaheadHcl(const FlatFst &hcl,
                                         const std::string &wxfilename);

void WriteConstFst(const FlatFst &fst, const std::string &wxfilename);

// Writes the type "ngram", with `words` as its symbols. `acceptor` is a
// back-off model in which each history's suffix is a history too.
void WriteNgramFst(const FlatFst &acceptor,
                   const std::map<int32, std::string> &words,
                   const std::string &wxfilename);

}  // namespace cortado
}  // namespace kaldi
