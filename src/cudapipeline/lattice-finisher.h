// Turns the search's raw lattices into word lattices.

#pragma once

#include <string>

#include "lat/determinize-lattice.h"
#include "util/object-pool.h"

namespace kaldi {
inline namespace cortado {

// Any number of threads may share one.
class LatticeFinisher {
 public:
  LatticeFinisher(bool determinizes, const DeterminizeLatticeOptions &options,
                  float lattice_beam);

  // Warns, naming `key`, if --max-mem narrows the beam.
  FlatLattice Finish(const std::string &key, const RawLattice &raw);

 private:
  const bool determinizes_;
  const float lattice_beam_;
  ObjectPool<LatticeDeterminizer> determinizers_;
};

}  // namespace cortado
}  // namespace kaldi
