// What the lattice programs share: their loop over a table, and their scales.

#pragma once

#include <functional>
#include <string>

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

// Also writes each lattice for which `edit` succeeds. For the state-level form,
// each frame's costs stay on an arc of their own.
LatticeCounts EditLattices(const std::string &rspecifier,
                           const std::string &wspecifier,
                           const LatticeVisitor &edit,
                           bool write_compact = true);

// The work of lattice-lmrescore and its relatives. Returns the exit status.
int RescoreLattices(const std::string &rspecifier,
                    const std::string &wspecifier, float scale,
                    LanguageModel *model);

// The work of the programs that align words with the help of `words_file`.
// `align` returns whether all went well. Returns the exit status.
int AlignLatticeWords(const std::string &rspecifier,
                      const std::string &wspecifier,
                      const std::function<bool(FlatLattice *)> &align,
                      const std::string &words_file, bool writes_faulty,
                      bool writes_input_if_empty = false);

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

}  // namespace cortado
}  // namespace kaldi
