#include "lat/lattice-tables.h"

#include "lat/frame-costs.h"
#include "lat/rescore-lattice.h"
#include "util/entry-context.h"

namespace kaldi {
inline namespace cortado {

int LatticeCounts::Report() const {
  KALDI_LOG << "Done " << done << " lattices, failed for " << failed;
  return done > 0 ? 0 : 1;
}

namespace {

template <typename Lattice, typename Use>
LatticeCounts Visit(const std::string &rspecifier, Use use) {
  LatticeCounts counts;
  for (auto &entry : ReadTable<Lattice>(rspecifier)) {
    const bool done = WithEntryContext("Lattice", entry.first, rspecifier, [&] {
      return use(entry.first, &entry.second);
    });
    ++(done ? counts.done : counts.failed);
  }
  return counts;
}

template <typename Lattice, typename Edit>
LatticeCounts Rewrite(const std::string &rspecifier,
                      const std::string &wspecifier, Edit edit) {
  TableWriter<Lattice> writer(wspecifier);
  const LatticeCounts counts =
      Visit<Lattice>(rspecifier, [&](const std::string &key, Lattice *lattice) {
        if (!edit(key, lattice)) return false;
        writer.Write(key, *lattice);
        return true;
      });
  writer.Close();
  return counts;
}

}  // namespace

LatticeCounts ForEachLattice(const std::string &rspecifier,
                             const LatticeVisitor &use) {
  return Visit<FlatLattice>(rspecifier, use);
}

LatticeCounts EditLattices(const std::string &rspecifier,
                           const std::string &wspecifier,
                           const LatticeVisitor &edit, bool write_compact) {
  if (write_compact) return Rewrite<FlatLattice>(rspecifier, wspecifier, edit);
  return Rewrite<RawLattice>(
      rspecifier, wspecifier, [&](const std::string &key, RawLattice *raw) {
        FlatLattice lattice = WithoutJoiningArcs(std::move(*raw));
        if (!edit(key, &lattice)) return false;
        *raw = ToRawLattice(lattice);
        return true;
      });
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

int AlignLatticeWords(const std::string &rspecifier,
                      const std::string &wspecifier,
                      const std::function<bool(FlatLattice *)> &align,
                      const std::string &words_file, bool writes_faulty,
                      bool writes_input_if_empty) {
  LatticeCounts counts;
  EditLattices(rspecifier, wspecifier,
               [&](const std::string &key, FlatLattice *lattice) {
                 FlatLattice aligned = *lattice;
                 const bool fits = align(&aligned);
                 if (!fits)
                   KALDI_WARN << "Lattice for " << key
                              << " did not align correctly: it ends inside a "
                                 "word, outgrew --max-expand, or does not fit "
                              << words_file;
                 ++(fits && !aligned.Empty() ? counts.done : counts.failed);
                 if (aligned.Empty() && writes_input_if_empty)
                   return HasPaths(key, *lattice);
                 *lattice = std::move(aligned);
                 return (fits || writes_faulty) && HasPaths(key, *lattice);
               });
  KALDI_LOG << "Successfully aligned " << counts.done << " lattices; "
            << counts.failed << " had errors.";
  return counts.done > counts.failed ? 0 : 1;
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
