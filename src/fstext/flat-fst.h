// A transducer over the tropical semiring in compressed sparse row form. It
// reads and writes OpenFst's files without including OpenFst.

#pragma once

#include <iosfwd>
#include <limits>
#include <string>
#include <vector>

#include "base/span.h"
#include "util/object-format.h"

namespace kaldi {
inline namespace cortado {

constexpr int32 kNoState = -1;
// The cost of what cannot happen, such as ending in a state that is not final.
constexpr float kInfiniteCost = std::numeric_limits<float>::infinity();

// Laid out as in OpenFst's files. Label 0 is epsilon.
struct FlatArc {
  int32 ilabel;
  int32 olabel;
  float weight;
  int32 nextstate;
};

struct FlatFst {
  int32 start = kNoState;
  std::vector<float> finals;          // one cost per state
  std::vector<uint32> arc_starts{0};  // one per state, and the end
  std::vector<FlatArc> arcs;

  int32 NumStates() const { return static_cast<int32>(finals.size()); }
  Span<const FlatArc> Arcs(int32 state) const {
    return {arcs.data() + arc_starts[state],
            arc_starts[state + 1] - arc_starts[state]};
  }

  // To build one, add each state and then the arcs that leave it.
  int32 AddState(float final_cost = kInfiniteCost) {
    finals.push_back(final_cost);
    arc_starts.push_back(arc_starts.back());
    return NumStates() - 1;
  }
  void AddArcToLastState(const FlatArc &arc) {
    arcs.push_back(arc);
    ++arc_starts.back();
  }

  // Binary is OpenFst's format: "vector", "const" or "compact_acceptor" is
  // read, skipping any symbol tables, and "vector" is written. Text is a
  // newline, the lines of fstprint and an empty line. After Read(), states are
  // in range, labels are not negative and no cost is NaN or minus infinity.
  void Read(std::istream &is, bool binary);
  void Write(std::ostream &os, bool binary) const;
};

// In an archive, with no binary marker.
KALDI_DECLARE_OBJECT_FORMAT(FlatFst);

// A binary FST in a file of its own, such as HCLG.fst or den.fst.
FlatFst ReadFlatFst(const std::string &rxfilename);
void WriteFlatFst(const FlatFst &fst, const std::string &wxfilename);

}  // namespace cortado
}  // namespace kaldi
