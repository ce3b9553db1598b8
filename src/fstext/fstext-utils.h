// What code written for Kaldi uses to read a best path.

#pragma once

#include <fst/fst.h>

#include <vector>

namespace fst {
inline namespace cortado {

// The labels, without epsilons, and the weight of an FST that is one path. Any
// of the three may be null. False if there are several paths.
template <typename Arc, typename Label>
bool GetLinearSymbolSequence(const Fst<Arc> &path, std::vector<Label> *inputs,
                             std::vector<Label> *outputs,
                             typename Arc::Weight *weight) {
  using Weight = typename Arc::Weight;
  std::vector<Label> in, out;
  auto state = path.Start();
  Weight total = state == kNoStateId ? Weight::Zero() : Weight::One();
  for (; state != kNoStateId && path.NumArcs(state) > 0;) {
    if (path.NumArcs(state) > 1 || path.Final(state) != Weight::Zero())
      return false;
    const Arc arc = ArcIterator<Fst<Arc>>(path, state).Value();
    if (arc.ilabel != 0) in.push_back(arc.ilabel);
    if (arc.olabel != 0) out.push_back(arc.olabel);
    total = Times(total, arc.weight);
    state = arc.nextstate;
  }
  if (weight)
    *weight = state == kNoStateId ? total : Times(total, path.Final(state));
  if (inputs) inputs->swap(in);
  if (outputs) outputs->swap(out);
  return true;
}

}  // namespace cortado
}  // namespace fst
