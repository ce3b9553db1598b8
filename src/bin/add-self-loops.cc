
#include "fstext/stored-fst.h"
#include "hmm/hmm-graphs.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Adds the HMMs' self-loops, and the costs of leaving them, to a graph that reads
transition ids.

Usage: add-self-loops [options] <model> [<fst-in> [<fst-out>]]
 e.g.: add-self-loops --self-loop-scale=0.1 final.mdl HCLGa.fst HCLG.fst
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    float scale = 1;
    bool reorder = true;
    std::string disambig_file;
    ParseOptions po(kUsage);
    po.Register(
        "self-loop-scale", &scale,
        "Multiplies the costs of staying in an HMM state or leaving it");
    po.Register("reorder", &reorder,
                "Put self-loops after the forward transitions");
    po.Register("disambig-syms", &disambig_file,
                "File of the input labels that are not transition ids");
    const auto [model_file, from, to] = po.Positional<1, 2>(argc, argv);
    const auto model = ReadKaldiObject<TransitionModel>(model_file);
    const IntegerSet disambiguation_ids(ReadIntegerList(disambig_file));
    StoredFst graph = ReadStoredFst(from);
    for (const FlatArc &arc : graph.fst.arcs)
      if (arc.ilabel != 0 && !disambiguation_ids.Has(arc.ilabel) &&
          model.IsSelfLoop(arc.ilabel))
        KALDI_ERR
            << "The graph has self-loops already, or is of another model than "
            << model_file << '.';
    AddSelfLoops(model, disambiguation_ids, scale, reorder, &graph.fst);
    WriteStoredFst(graph, to);
    return 0;
  });
}
