#include "testing/chain-samples.h"

#include <algorithm>

namespace kaldi {
inline namespace cortado {

namespace chain {

namespace {

FlatAcceptor::Arc RandomArc(int32 next, int32 num_pdfs, Rng *rng) {
  return {rng->Int(1, num_pdfs), 2 * rng->Uniform(), next};
}

FlatAcceptor RandomTrellis(int32 num_frames, int32 num_pdfs, Rng *rng) {
  FlatAcceptor fst;
  int32 width = 1;
  for (int32 t = 0; t <= num_frames; ++t) {
    const int32 next_first = fst.NumStates() + width,
                next_width = rng->Int(1, 3);
    for (int32 i = 0; i < width; ++i) {
      fst.AddState();
      if (t == num_frames) {
        fst.SetLastStateFinal(rng->Uniform());
        continue;
      }
      for (int32 j = 0; j < next_width; ++j)
        if (i == 0 || j == 0 || rng->WithProbability(0.5f))
          fst.AddArcToLastState(RandomArc(next_first + j, num_pdfs, rng));
    }
    width = next_width;
  }
  return fst;
}

FlatAcceptor RandomLeftToRight(int32 num_states, int32 num_pdfs, Rng *rng) {
  FlatAcceptor fst;
  for (int32 s = 0; s < num_states; ++s) {
    fst.AddState();
    if (s + 2 >= num_states) fst.SetLastStateFinal(rng->Uniform());
    for (int32 next = s == 0 ? rng->Int(0, 1) : s;
         next < std::min(s + 3, num_states); ++next)
      fst.AddArcToLastState(RandomArc(next, num_pdfs, rng));
  }
  return fst;
}

}  // namespace

FlatAcceptor RandomDenominatorFst(int32 num_states, int32 num_pdfs, Rng *rng) {
  FlatAcceptor fst;
  for (int32 s = 0; s < num_states; ++s) {
    fst.AddState();
    if (rng->WithProbability(0.3f)) fst.SetLastStateFinal(rng->Uniform());
    fst.AddArcToLastState({num_pdfs, rng->Uniform(), num_states - 1});
    for (int32 loops = s == 0 ? 0 : rng->Int(0, 2); loops > 0; --loops)
      fst.AddArcToLastState(RandomArc(s, num_pdfs, rng));
    for (int32 i = rng->Int(1, 5); i > 0; --i) {
      const int32 next = rng->Int(1, num_states - 1);
      fst.AddArcToLastState(
          {1 + (next + rng->Int(0, 1)) % num_pdfs, 3 * rng->Uniform(), next});
    }
  }
  return fst;
}

Supervision RandomSupervision(bool constrained, int32 num_frames,
                              int32 num_pdfs, Rng *rng) {
  Supervision supervision;
  supervision.frames_per_sequence = num_frames;
  supervision.label_dim = num_pdfs;
  if (constrained)
    supervision.fst = RandomTrellis(num_frames, num_pdfs, rng);
  else
    supervision.e2e_fsts.push_back(
        RandomLeftToRight(rng->Int(2, num_frames + 1), num_pdfs, rng));
  return supervision;
}

}  // namespace chain

}  // namespace cortado
}  // namespace kaldi
