#include "cudapipeline/lattice-finisher.h"

namespace kaldi {
inline namespace cortado {

LatticeFinisher::LatticeFinisher(bool determinizes,
                                 const DeterminizeLatticeOptions &options,
                                 float lattice_beam)
    : determinizes_(determinizes),
      lattice_beam_(lattice_beam),
      determinizers_([options] {
        return std::make_unique<LatticeDeterminizer>(options);
      }) {}

FlatLattice LatticeFinisher::Finish(const std::string &key,
                                    const RawLattice &raw) {
  if (!determinizes_) return ToFlatLattice(raw);
  FlatLattice lattice;
  const float beam =
      determinizers_.With([&](LatticeDeterminizer *determinizer) {
        // Or each would keep the memory of the largest lattice that it has
        // seen.
        constexpr size_t kMostBytesKept = size_t{2} << 20;
        const float applied =
            determinizer->Determinize(raw, lattice_beam_, &lattice);
        determinizer->Trim(kMostBytesKept);
        return applied;
      });
  if (beam < lattice_beam_)
    KALDI_WARN << "The lattice beam was narrowed to " << beam << " for " << key
               << " to stay within --max-mem.";
  return lattice;
}

}  // namespace cortado
}  // namespace kaldi
