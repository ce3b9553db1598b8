#include "fstext/kaldi-fst-io.h"

namespace kaldi {
inline namespace cortado {

FlatFst ToFlatFst(const fst::Fst<fst::StdArc> &fst) {
  FlatFst flat;
  flat.start = fst.Start();
  using Fst = fst::Fst<fst::StdArc>;
  for (fst::StateIterator<Fst> states(fst); !states.Done(); states.Next()) {
    KALDI_ASSERT(states.Value() == flat.NumStates());
    flat.AddState(fst.Final(states.Value()).Value());
    for (fst::ArcIterator<Fst> arcs(fst, states.Value()); !arcs.Done();
         arcs.Next()) {
      const fst::StdArc &arc = arcs.Value();
      flat.AddArcToLastState(
          {arc.ilabel, arc.olabel, arc.weight.Value(), arc.nextstate});
    }
  }
  return flat;
}

std::function<std::string(int32)> SpellerOf(const fst::SymbolTable &symbols) {
  return [&symbols](int32 id) {
    std::string symbol = symbols.Find(id);
    if (symbol.empty())
      KALDI_ERR << "Id " << id << " is not in the symbol table "
                << symbols.Name()
                << "; use the table that the graph was built with.";
    return symbol;
  };
}

fst::StdVectorFst ToVectorFst(const FlatFst &flat) {
  fst::StdVectorFst result;
  result.ReserveStates(flat.NumStates());
  for (const float cost : flat.finals) result.SetFinal(result.AddState(), cost);
  result.SetStart(flat.start);
  for (int32 state = 0; state < flat.NumStates(); ++state) {
    result.ReserveArcs(state, flat.Arcs(state).size);
    for (const FlatArc &arc : flat.Arcs(state))
      result.AddArc(state, fst::StdArc(arc.ilabel, arc.olabel, arc.weight,
                                       arc.nextstate));
  }
  return result;
}

void ObjectFormat<fst::StdVectorFst>::Read(std::istream &is, Object *object) {
  FlatFst flat;
  ObjectFormat<FlatFst>::Read(is, &flat);
  *object = ToVectorFst(flat);
}

void ObjectFormat<fst::StdVectorFst>::Write(std::ostream &os, bool binary,
                                            const Object &object) {
  ToFlatFst(object).Write(os, binary);
}

}  // namespace cortado
}  // namespace kaldi

namespace fst {
inline namespace cortado {

StdVectorFst *ReadFstKaldi(const std::string &rxfilename) {
  return new StdVectorFst(kaldi::ToVectorFst(kaldi::ReadFlatFst(rxfilename)));
}

void ReadFstKaldi(const std::string &rxfilename, StdVectorFst *fst) {
  *fst = kaldi::ToVectorFst(kaldi::ReadFlatFst(rxfilename));
}

Fst<StdArc> *ReadFstKaldiGeneric(const std::string &rxfilename,
                                 bool throw_on_error) {
  try {
    return ReadFstKaldi(rxfilename);
  } catch (const kaldi::KaldiFatalError &error) {
    if (throw_on_error) throw;
    KALDI_WARN << error.what();
    return nullptr;
  }
}

void WriteFstKaldi(const StdVectorFst &fst, const std::string &wxfilename) {
  kaldi::WriteFlatFst(kaldi::ToFlatFst(fst), wxfilename);
}

}  // namespace cortado
}  // namespace fst
