// What the lattice programs share: their loop over a table, and their scales.

#pragma once

#include <functional>
#include <string>

#include "lat/determinize-lattice.h"
#include "lat/lattice-algorithms.h"
#include "lm/language-model.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"

namespace kaldi {
inline namespace cortado {

struct LatticeCounts {
  int64 done = 0;
  int64 failed = 0;
  // Logs "Done N lattices, failed for M" and returns the program's exit status.
  int Report() const;
};

// `use` returns whether it succeeded. Its errors gain the key and the table.
using LatticeVisitor =
    std::function<bool(const std::string &key, FlatLattice *lattice)>;
LatticeCounts ForEachLattice(const std::string &rspecifier,
                             const LatticeVisitor &use);

// Also writes each lattice for which `edit` succeeds.
LatticeCounts EditLattices(const std::string &rspecifier,
                           const std::string &wspecifier,
                           const LatticeVisitor &edit,
                           bool write_compact = true);

// The work of lattice-lmrescore and its relatives. Returns the exit status.
int RescoreLattices(const std::string &rspecifier,
                    const std::string &wspecifier, float scale,
                    LanguageModel *model);

// Warns and returns false if `lattice` is empty.
bool HasPaths(const std::string &key, const FlatLattice &lattice);

// Each program registers the flags that Kaldi's has.
struct LatticeScaleOptions {
  float acoustic_scale = 1.0f;
  float inverse_acoustic_scale = 1.0f;
  float lm_scale = 1.0f;

  void RegisterAcoustic(OptionsItf *opts);
  void RegisterInverseAcoustic(OptionsItf *opts);
  void RegisterLm(OptionsItf *opts);
  // These throw if the flags conflict, or a zero scale would have to be undone.
  LatticeScales Scales() const;
  LatticeScales InverseScales() const;
};

// The work of lattice-determinize and lattice-determinize-pruned. Returns the
// exit status.
int DeterminizeLattices(const std::string &rspecifier,
                        const std::string &wspecifier,
                        const DeterminizeLatticeOptions &options,
                        const LatticeScaleOptions &scales, float beam,
                        bool write_compact, int32 num_threads = 1);

// The flags and the work of lattice-determinize-pruned.
int RunPrunedDeterminization(ParseOptions *po, int argc, char **argv);

}  // namespace cortado
}  // namespace kaldi
