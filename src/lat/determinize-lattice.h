// Pruned determinization: from a decoder's raw lattice to a word lattice.

#pragma once

#include <memory>

#include "lat/flat-lattice.h"
#include "lat/raw-lattice.h"
#include "util/options-itf.h"

namespace kaldi {
inline namespace cortado {

struct DeterminizeLatticeOptions {
  float delta = 1.0f / 1024;
  int32 max_mem = 50000000;
  bool minimize = false;

  // --delta, --max-mem and --minimize.
  void Register(OptionsItf *opts);
  // Those, and the decoders' --phone-determinize and --word-determinize.
  void RegisterForDecoder(OptionsItf *opts);
};

// Keeps its working memory between calls: use one for each thread.
class LatticeDeterminizer {
 public:
  explicit LatticeDeterminizer(const DeterminizeLatticeOptions &options = {});
  ~LatticeDeterminizer();

  // `out` gets every word sequence within `beam` of the best, once, with the
  // costs and alignment of its best path. It has no epsilons or dead ends, its
  // states are in topological order, and it is empty if `raw` has no complete
  // path. Returns the beam applied, which is below `beam`
  // only if max_mem was reached. Throws if `raw` has a cycle.
  float Determinize(const RawLattice &raw, float beam, FlatLattice *out);
  // Releases its working memory, if that is more than about `bytes`.
  void Trim(size_t bytes);

 private:
  class Sweep;
  std::unique_ptr<Sweep> sweep_;
};

}  // namespace cortado
}  // namespace kaldi
