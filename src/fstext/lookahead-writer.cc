#include "fstext/lookahead-writer.h"

#include <fst/arcsort.h>
#include <fst/matcher-fst.h>

#include "fstext/kaldi-fst-io.h"
#include "fstext/ngram-fst.h"
#include "util/kaldi-io.h"

namespace kaldi {
inline namespace cortado {

namespace {

// OpenFst before 1.8 keeps this name in a library of plugins.
constexpr char kHclType[] = "olabel_lookahead";
using Relabeler = fst::LabelLookAheadRelabeler<fst::StdArc>;
using HclFst =
    fst::MatcherFst<fst::StdConstFst, fst::StdOLabelLookAheadFst::FstMatcher,
                    kHclType, Relabeler>;

void Write(const fst::StdFst &fst, const std::string &wxfilename) {
  WriteTo(wxfilename, [&](std::ostream &os) {
    if (!fst.Write(os, fst::FstWriteOptions(wxfilename)))
      KALDI_ERR << "OpenFst could not write it.";
  });
}

}  // namespace

std::map<int32, int32> WriteLookaheadHcl(const FlatFst &hcl,
                                         const std::string &wxfilename) {
  const HclFst converted(ToVectorFst(hcl));
  Write(converted, wxfilename);
  std::vector<std::pair<int32, int32>> pairs;
  Relabeler::RelabelPairs(converted, &pairs);
  return {pairs.begin(), pairs.end()};
}

void WriteConstFst(const FlatFst &fst, const std::string &wxfilename) {
  Write(fst::StdConstFst(ToVectorFst(fst)), wxfilename);
}

void WriteNgramFst(const FlatFst &acceptor,
                   const std::map<int32, std::string> &words,
                   const std::string &wxfilename) {
  fst::StdVectorFst model = ToVectorFst(acceptor);
  fst::ArcSort(&model, fst::StdILabelCompare());
  // The start must be a history of its own, even among unigrams.
  if (model.NumInputEpsilons(acceptor.start) == 0) {
    model.SetStart(model.AddState());
    model.AddArc(model.Start(), fst::StdArc(0, 0, 0.0f, acceptor.start));
  }
  fst::SymbolTable symbols("words");
  for (const auto &[id, word] : words) symbols.AddSymbol(word, id);
  model.SetInputSymbols(&symbols);
  model.SetOutputSymbols(&symbols);
  Write(*ToNgramFst(model), wxfilename);
}

}  // namespace cortado
}  // namespace kaldi
