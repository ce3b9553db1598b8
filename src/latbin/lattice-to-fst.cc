#include <map>

#include "lat/lattice-tables.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Turns lattices into acceptors of words, by default without their costs.

Usage: lattice-to-fst [options] <lattice-rspecifier> <fsts-wspecifier>
 e.g.: lattice-to-fst ark:lat.ark ark:words.fsts
)";

// With `remove_epsilons`, a state takes on the arcs and final costs of those
// that its epsilon arcs lead to. `lattice` is in topological order.
FlatFst WordAcceptor(const FlatLattice &lattice, bool remove_epsilons) {
  FlatFst fst;
  if (lattice.Empty()) return fst;
  fst.start = 0;
  std::vector<int32> order{0}, new_state(lattice.NumStates(), kNoState);
  new_state[0] = 0;
  while (static_cast<size_t>(fst.NumStates()) < order.size()) {
    std::map<int32, double> reached{{order[fst.AddState()], 0.0}};
    for (const auto &[state, cost] : reached) {  // grows, but only ahead
      fst.finals.back() =
          std::min(fst.finals.back(),
                   static_cast<float>(cost + lattice.finals[state].Cost()));
      for (const FlatLattice::Arc &arc : lattice.Arcs(state)) {
        const double total = cost + arc.weight.Cost();
        if (arc.word == 0 && remove_epsilons) {
          double &best = reached.emplace(arc.nextstate, total).first->second;
          best = std::min(best, total);
          continue;
        }
        if (new_state[arc.nextstate] == kNoState) {
          new_state[arc.nextstate] = static_cast<int32>(order.size());
          order.push_back(arc.nextstate);
        }
        fst.AddArcToLastState({arc.word, arc.word, static_cast<float>(total),
                               new_state[arc.nextstate]});
      }
    }
  }
  return fst;
}

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    LatticeScaleOptions options;
    options.acoustic_scale = options.lm_scale = 0.0f;
    bool remove_epsilons = true;
    ParseOptions po(kUsage);
    options.RegisterAcoustic(&po);
    options.RegisterLm(&po);
    po.Register("rm-eps", &remove_epsilons,
                "Remove the arcs that have no word");
    const auto [from, to] = po.Positional<2>(argc, argv);
    TableWriter<FlatFst> writer(to);
    const LatticeCounts counts =
        ForEachLattice(from, [&](const std::string &key, FlatLattice *lattice) {
          ScaleLattice(options.Scales(), lattice);
          TopSortAndTrim(lattice);
          writer.Write(key, WordAcceptor(*lattice, remove_epsilons));
          return true;
        });
    writer.Close();
    return counts.Report();
  });
}
