// Joining the lattices of overlapping pieces of one recording.
//
// A search that starts in the middle of speech forgets its wrong start within a
// word or two. From then on its best path is in the same graph state, frame for
// frame, as that of a search that has run all along. The two lattices can be
// cut at such a state and joined, and every path of the result is a path of the
// graph. Paths that cross that frame in another state are lost, so the cut goes
// where those are worst, or where there are none.

#pragma once

#include <vector>

#include "lat/flat-lattice.h"

namespace kaldi {
inline namespace cortado {

// The state that a lattice's best path enters with one of its frames.
struct Seam {
  int32 state;
  uint32 graph_state;
  int32 transition_id;  // of that frame
  // How much worse the best path is that enters another state; perhaps
  // infinite.
  float margin;
  // From the nearest word label of the best path.
  int32 frames_from_word;
};

// One for each frame. The arcs of `lattice` are in topological order, and
// `graph_states` has an entry for each of its states.
std::vector<Seam> FindSeams(const RawLattice &lattice,
                            Span<const uint32> graph_states);

// The best of the frames that two pieces share, given the seams of both from
// the first of those frames on. If their graph states never meet, as when the
// frames are silent, it is a frame far from any word at which both are at the
// same place in a phone.
int32 ChooseSeam(Span<const Seam> earlier, Span<const Seam> later);

// Leaves the paths from `first` to `last`; kNoState keeps that end as it is.
void CropLattice(int32 first, int32 last, RawLattice *lattice);

// Every path of the first, followed by every path of the second, and so on. The
// parts are in topological order with no dead ends, and so is the result. It
// has no more epsilons than they do.
FlatLattice ConcatenateLattices(const std::vector<FlatLattice> &parts);

}  // namespace cortado
}  // namespace kaldi
