#pragma once

#include <iosfwd>
#include <vector>

#include "chain/flat-acceptor.h"

namespace kaldi {
inline namespace cortado {

namespace chain {

// The pdf sequences that the transcript allows for some chunks of equal length.
// Labels are pdf + 1, and each arc takes one frame.
struct Supervision {
  float weight = 1;
  int32 num_sequences = 1;
  int32 frames_per_sequence = 0;
  int32 label_dim = 0;  // the number of pdfs
  // Constrained supervision: one acyclic acceptor that runs through all the
  // sequences in turn. Unused if there are `e2e_fsts`.
  FlatAcceptor fst;
  // Unconstrained supervision: one acceptor per sequence, with self-loops.
  std::vector<FlatAcceptor> e2e_fsts;
  // The best path of one unconstrained sequence, for LDA statistics; optional.
  std::vector<int32> alignment_pdfs;

  bool IsConstrained() const { return e2e_fsts.empty(); }
  // Throws if a size, a label or a state is out of range. Read() calls this.
  void Check() const;

  void Read(std::istream &is, bool binary);
  void Write(std::ostream &os, bool binary) const;
};

// The states of a constrained acceptor are numbered frame by frame, from its
// start. Returns the first state of frames 0 to `num_frames`, and then the
// number of states. Throws if `fst` is not so, or a path has another length.
std::vector<int32> FirstStateOfEachFrame(const FlatAcceptor &fst,
                                         int32 num_frames);

// The sequences of `parts` in order. Throws unless they agree in kind, weight,
// length and number of pdfs.
Supervision MergeSupervision(const std::vector<const Supervision *> &parts);

}  // namespace chain

}  // namespace cortado
}  // namespace kaldi
