// The work of the lattice-determinize programs.

#pragma once

#include <string>
#include <vector>

#include "lat/determinize-lattice.h"
#include "lat/lattice-tables.h"

namespace kaldi {
inline namespace cortado {

struct TableDeterminizer {
  DeterminizeLatticeOptions options;
  LatticeScaleOptions scales;
  float beam = 10.0f;
  bool write_compact = true;
  int32 num_threads = 1;
  // As for InsertPhoneLabels(). If given, each sequence of words and phones
  // keeps a path.
  std::vector<int32> marked_phones;

  // The flags that the pruned programs share.
  void Register(OptionsItf *opts);
  // Returns the exit status.
  int Run(const std::string &rspecifier, const std::string &wspecifier) const;
};

// The flags and the work of lattice-determinize-pruned.
int RunPrunedDeterminization(ParseOptions *po, int argc, char **argv);

}  // namespace cortado
}  // namespace kaldi
