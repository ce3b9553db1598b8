// A FlatFst as OpenFst's algorithms take it, without a copy. Including this is
// slow.

#pragma once

#include <fst/expanded-fst.h>

#include <algorithm>
#include <string>

#include "fstext/fst-edits.h"

namespace kaldi {
inline namespace cortado {

class FlatFstView final : public fst::ExpandedFst<fst::StdArc> {
 public:
  // `flat` must outlive every copy, and have its arcs sorted on that side.
  FlatFstView(const FlatFst &flat, Side sorted)
      : flat_(flat), sorted_(sorted) {}

  FlatFstView *Copy(bool /*safe*/ = false) const override {
    return new FlatFstView(flat_, sorted_);
  }
  const std::string &Type() const override {
    static const std::string type = "flat";
    return type;
  }
  // The others stay unknown.
  uint64 Properties(uint64 mask, bool /*test*/) const override {
    return mask &
           (fst::kExpanded | (sorted_ == Side::kInput ? fst::kILabelSorted
                                                      : fst::kOLabelSorted));
  }
  const fst::SymbolTable *InputSymbols() const override { return nullptr; }
  const fst::SymbolTable *OutputSymbols() const override { return nullptr; }

  StateId Start() const override { return flat_.start; }
  StateId NumStates() const override { return flat_.NumStates(); }
  Weight Final(StateId state) const override { return flat_.finals[state]; }
  size_t NumArcs(StateId state) const override {
    return flat_.Arcs(state).size;
  }
  size_t NumInputEpsilons(StateId state) const override {
    return NumEpsilons(state, Side::kInput);
  }
  size_t NumOutputEpsilons(StateId state) const override {
    return NumEpsilons(state, Side::kOutput);
  }

  void InitStateIterator(fst::StateIteratorData<Arc> *data) const override {
    data->base = nullptr;
    data->nstates = NumStates();
  }
  void InitArcIterator(StateId state,
                       fst::ArcIteratorData<Arc> *data) const override {
    static_assert(sizeof(Arc) == sizeof(FlatArc));
    data->base = nullptr;
    data->arcs = reinterpret_cast<const Arc *>(flat_.Arcs(state).data);
    data->narcs = NumArcs(state);
    data->ref_count = nullptr;
  }

 private:
  size_t NumEpsilons(StateId state, Side side) const {
    const Span<const FlatArc> arcs = flat_.Arcs(state);
    if (side == sorted_) return ArcsWithLabel(arcs, side, 0).size;
    return std::count_if(arcs.begin(), arcs.end(), [side](const FlatArc &arc) {
      return LabelOf(arc, side) == 0;
    });
  }

  const FlatFst &flat_;
  Side sorted_;
};

}  // namespace cortado
}  // namespace kaldi
