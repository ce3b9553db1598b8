#include "lat/lattice-tables.h"

#include "lat/rescore-lattice.h"
#include "util/entry-context.h"

namespace kaldi {
inline namespace cortado {

int LatticeCounts::Report() const {
  KALDI_LOG << "Done " << done << " lattices, failed for " << failed;
  return done > 0 ? 0 : 1;
}

LatticeCounts ForEachLattice(const std::string &rspecifier,
                             const LatticeVisitor &use) {
  LatticeCounts counts;
  for (auto &entry : ReadTable<FlatLattice>(rspecifier)) {
    const bool done = WithEntryContext("Lattice", entry.first, rspecifier, [&] {
      return use(entry.first, &entry.second);
    });
    ++(done ? counts.done : counts.failed);
  }
  return counts;
}

LatticeCounts EditLattices(const std::string &rspecifier,
                           const std::string &wspecifier,
                           const LatticeVisitor &edit, bool write_compact) {
  TableWriter<FlatLattice> compact(write_compact ? wspecifier : "");
  TableWriter<RawLattice> expanded(write_compact ? "" : wspecifier);
  const LatticeCounts counts = ForEachLattice(
      rspecifier, [&](const std::string &key, FlatLattice *lattice) {
        if (!edit(key, lattice)) return false;
        compact.Write(key, *lattice);
        if (expanded.IsOpen()) expanded.Write(key, ToRawLattice(*lattice));
        return true;
      });
  compact.Close();
  expanded.Close();
  return counts;
}

int RescoreLattices(const std::string &rspecifier,
                    const std::string &wspecifier, float scale,
                    LanguageModel *model) {
  return EditLattices(
             rspecifier, wspecifier,
             [&](const std::string &key, FlatLattice *lattice) {
               *lattice = RescoreLattice(std::move(*lattice), scale, model);
               if (lattice->Empty())
                 KALDI_WARN << "Empty lattice for utterance " << key
                            << ": the language model allows none of its paths.";
               return !lattice->Empty();
             })
      .Report();
}

int DeterminizeLattices(const std::string &rspecifier,
                        const std::string &wspecifier,
                        const DeterminizeLatticeOptions &options,
                        const LatticeScaleOptions &scales, float beam,
                        bool write_compact) {
  if (!(beam > 0.0f)) KALDI_ERR << "--beam must be positive.";
  const LatticeScales inverse = scales.InverseScales();
  LatticeDeterminizer determinizer(options);
  const auto determinize = [&](const std::string &key, FlatLattice *lattice) {
    ScaleLattice(scales.Scales(), lattice);
    const float applied =
        determinizer.Determinize(ToRawLattice(*lattice), beam, lattice);
    if (applied < beam)
      KALDI_WARN << "The beam was narrowed to " << applied << " for " << key
                 << " to stay within --max-mem.";
    ScaleLattice(inverse, lattice);
    HasPaths(key, *lattice);
    return true;
  };
  return EditLattices(rspecifier, wspecifier, determinize, write_compact)
      .Report();
}

bool HasPaths(const std::string &key, const FlatLattice &lattice) {
  if (lattice.Empty()) KALDI_WARN << "Empty lattice for utterance " << key;
  return !lattice.Empty();
}

void LatticeScaleOptions::RegisterAcoustic(OptionsItf *opts) {
  opts->Register("acoustic-scale", &acoustic_scale,
                 "Multiplies the acoustic costs");
}

void LatticeScaleOptions::RegisterInverseAcoustic(OptionsItf *opts) {
  opts->Register("inv-acoustic-scale", &inverse_acoustic_scale,
                 "Divides the acoustic costs");
}

void LatticeScaleOptions::RegisterLm(OptionsItf *opts) {
  opts->Register("lm-scale", &lm_scale, "Multiplies the graph costs");
}

LatticeScales LatticeScaleOptions::Scales() const {
  if (acoustic_scale != 1.0f && inverse_acoustic_scale != 1.0f)
    KALDI_ERR << "Give --acoustic-scale or --inv-acoustic-scale, not both.";
  if (inverse_acoustic_scale == 0.0f)
    KALDI_ERR << "--inv-acoustic-scale must not be zero.";
  return {lm_scale, acoustic_scale / inverse_acoustic_scale};
}

LatticeScales LatticeScaleOptions::InverseScales() const {
  const LatticeScales scales = Scales();
  if (scales.acoustic == 0.0 || scales.graph == 0.0)
    KALDI_ERR << (scales.graph == 0.0 ? "--lm-scale" : "--acoustic-scale")
              << " must not be zero, since the output is written without it; "
                 "use a small value.";
  return {1.0 / scales.graph, 1.0 / scales.acoustic};
}

}  // namespace cortado
}  // namespace kaldi
