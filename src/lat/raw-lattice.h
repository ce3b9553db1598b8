// The lattice that a decoder emits, with at most one frame on an arc: the flat
// form of Kaldi's Lattice.

#pragma once

#include <vector>

#include "base/kaldi-types.h"
#include "util/object-format.h"

namespace kaldi {
inline namespace cortado {

// States may be numbered, and arcs listed, in any order; frame by frame is the
// fastest. States that are on no complete path do no harm.
struct RawLattice {
  struct Arc {
    int32 from;
    int32 to;
    int32 transition_id;  // 0 for an arc within a frame
    int32 word;           // 0 for none
    float graph_cost;
    float acoustic_cost;
  };
  struct Final {
    int32 state;
    float graph_cost;
    float acoustic_cost = 0.0f;
  };

  int32 num_states = 0;
  int32 start = 0;
  std::vector<Arc> arcs;
  std::vector<Final> finals;  // at most one per state

  // Keeps the memory.
  void Clear() {
    num_states = start = 0;
    arcs.clear();
    finals.clear();
  }
  void ScaleAcoustic(float scale) {
    for (Arc &arc : arcs) arc.acoustic_cost *= scale;
    for (Final &final : finals) final.acoustic_cost *= scale;
  }
};

// Reads either kind of lattice; writes a Lattice.
KALDI_DECLARE_OBJECT_FORMAT(RawLattice);

}  // namespace cortado
}  // namespace kaldi
