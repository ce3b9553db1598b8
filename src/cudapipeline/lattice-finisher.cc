#include "cudapipeline/lattice-finisher.h"

namespace kaldi {
inline namespace cortado {

LatticeFinisher::LatticeFinisher(bool determinizes,
                                 const DeterminizeLatticeOptions &options,
                                 float lattice_beam)
    : determinizes_(determinizes),
      options_(options),
      lattice_beam_(lattice_beam),
      determinizers_([options] {
        return std::make_unique<LatticeDeterminizer>(options);
      }) {}

FlatLattice LatticeFinisher::Finish(const std::string &key,
                                    const RawLattice &raw) {
  if (!determinizes_) return ToFlatLattice(raw);
  FlatLattice lattice;
  const auto determinize = [&](LatticeDeterminizer *determinizer) {
    return determinizer->Determinize(raw, lattice_beam_, &lattice);
  };
  // A determinizer keeps the memory of the largest lattice that it has seen.
  constexpr size_t kMostArcsToKeep = 1 << 16;
  const float beam =
      raw.arcs.size() <= kMostArcsToKeep
          ? determinizers_.With(determinize)
          : determinize(std::make_unique<LatticeDeterminizer>(options_).get());
  if (beam < lattice_beam_)
    KALDI_WARN << "The lattice beam was narrowed to " << beam << " for " << key
               << " to stay within --max-mem.";
  return lattice;
}

}  // namespace cortado
}  // namespace kaldi
