#pragma once

#include <iosfwd>
#include <vector>

#include "base/span.h"

namespace kaldi {
inline namespace cortado {

namespace chain {

// A weighted acceptor in the layout of OpenFst's "compact_acceptor" files, so
// that reading or writing one is a copy. It starts in state Start().
class FlatAcceptor {
 public:
  struct Arc {
    int32 label;
    float cost;  // a negated log probability
    int32 next;
  };

  int32 NumStates() const { return static_cast<int32>(offsets_.size()) - 1; }
  size_t NumArcs() const { return num_arcs_; }
  int32 Start() const { return start_; }
  Span<const Arc> Arcs(int32 state) const {
    const uint32 first = offsets_[state] + (IsFinal(state) ? 1 : 0);
    return {entries_.data() + first, offsets_[state + 1] - first};
  }
  bool IsFinal(int32 state) const {
    return offsets_[state] < offsets_[state + 1] &&
           entries_[offsets_[state]].label == kFinalLabel;
  }
  // Infinite if the state is not final.
  float FinalCost(int32 state) const;

  // Building: each state is followed by its final cost, if any, then its arcs.
  void AddState();
  void SetLastStateFinal(float cost);
  void AddArcToLastState(const Arc &arc);
  void SetStart(int32 state);

  // Throws unless the start and every arc's destination are states, labels are
  // from 1 to `max_label` and no cost is NaN or minus infinity.
  void Check(int32 max_label) const { Check(1, max_label); }
  void Check(int32 min_label, int32 max_label) const;

  // Text is OpenFst's, with both labels, between two newlines.
  void Read(std::istream &is, bool binary);
  void Write(std::ostream &os, bool binary) const;

 private:
  static constexpr int32 kFinalLabel = -1;

  // OpenFst's property bits for "all states are stored" and "is an acceptor".
  static constexpr uint64 kKnownProperties = 0x10001;

  void ReadBinary(std::istream &is);
  void WriteBinary(std::ostream &os) const;
  void ReadText(std::istream &is);
  void WriteText(std::ostream &os) const;

  uint64 properties_ = kKnownProperties;
  int32 start_ = 0;
  size_t num_arcs_ = 0;
  std::vector<uint32> offsets_{0};  // of each state's entries, and their end
  std::vector<Arc> entries_;
};

}  // namespace chain

}  // namespace cortado
}  // namespace kaldi
