
#include "hmm/hmm-graphs.h"
#include "lat/lattice-tables.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Adds a model's transition costs to the graph costs of lattices.

Usage: lattice-add-trans-probs [options] <model> <lattice-rspecifier> \
         <lattice-wspecifier>
 e.g.: lattice-add-trans-probs --self-loop-scale=0.1 final.mdl ark:in.lats \
         ark:out.lats
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    TransitionScales scales;
    ParseOptions po(kUsage);
    scales.Register(&po);
    const auto [model_file, from, to] = po.Positional<3>(argc, argv);
    const auto model = ReadKaldiObject<TransitionModel>(model_file);
    const auto add_costs = [&](const std::string & /*key*/,
                               FlatLattice *lattice) {
      const auto add = [&](FlatLattice::Weight *weight) {
        for (const int32 id : lattice->Alignment(*weight))
          weight->graph_cost += scales.CostOf(model, id);
      };
      for (FlatLattice::Weight &final : lattice->finals) add(&final);
      for (FlatLattice::Arc &arc : lattice->arcs) add(&arc.weight);
      return true;
    };
    return EditLattices(from, to, add_costs).Report();
  });
}
