#pragma once

#include <string>
#include <vector>

#include "chain/flat-acceptor.h"

namespace kaldi {
inline namespace cortado {

namespace chain {

// The HMM of all pdf sequences, in host memory. Making one needs no device.
class DenominatorGraph {
 public:
  struct Arc {
    int32 from;
    int32 to;
    int32 pdf;
    float probability;
  };

  // Labels are pdf + 1. Throws if one is not below `num_pdfs`.
  DenominatorGraph(const FlatAcceptor &fst, int32 num_pdfs,
                   std::string name = "the denominator graph");

  int32 NumStates() const { return static_cast<int32>(initial_probs_.size()); }
  int32 NumPdfs() const { return num_pdfs_; }
  // The highest that an arc has.
  int32 HighestPdf() const { return highest_pdf_; }
  // What errors call it.
  const std::string &Name() const { return name_; }
  // Sorted by source state.
  const std::vector<Arc> &Arcs() const { return arcs_; }
  // Where a chunk starts: the occupancy averaged over an utterance's first 100
  // frames. A chunk may end in any state.
  const std::vector<float> &InitialProbs() const { return initial_probs_; }

 private:
  std::string name_;
  int32 num_pdfs_;
  int32 highest_pdf_ = -1;
  std::vector<Arc> arcs_;
  std::vector<float> initial_probs_;
};

// Reads den.fst for a network with `num_pdfs` outputs. Errors name the file.
DenominatorGraph ReadDenominatorGraph(const std::string &rxfilename,
                                      int32 num_pdfs);

}  // namespace chain

}  // namespace cortado
}  // namespace kaldi
