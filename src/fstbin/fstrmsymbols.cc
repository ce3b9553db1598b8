
#include "fstext/fst-edits.h"
#include "fstext/stored-fst.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Replaces the listed labels by epsilon, or removes or penalises their arcs.

Usage: fstrmsymbols [options] <labels> [<fst-in> [<fst-out>]]
 e.g.: fstrmsymbols disambig_tid.int in.fst out.fst
)";

FlatFst WithPenalty(const FlatFst &fst, Side side, const IntegerSet &labels,
                    float penalty) {
  FlatFst result;
  result.start = fst.start;
  for (int32 state = 0; state < fst.NumStates(); ++state) {
    result.AddState(fst.finals[state]);
    for (FlatArc arc : fst.Arcs(state)) {
      if (labels.Has(LabelOf(arc, side))) arc.weight += penalty;
      if (arc.weight != kInfiniteCost) result.AddArcToLastState(arc);
    }
  }
  if (penalty == kInfiniteCost) Connect(&result);
  return result;
}

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    bool on_output = false, remove_arcs = false;
    float penalty = -kInfiniteCost;
    ParseOptions po(kUsage);
    po.Register("apply-to-output", &on_output,
                "Act on output labels instead of input labels");
    po.Register("remove-from-output", &on_output,
                "The same as --apply-to-output");
    po.Register("remove-arcs", &remove_arcs,
                "Remove the arcs that have the labels");
    po.Register("penalty", &penalty,
                "If finite, keep the labels and add this to their cost");
    const auto [labels_file, from, to] = po.Positional<1, 2>(argc, argv);
    if (remove_arcs && penalty != -kInfiniteCost)
      KALDI_ERR << "Give --remove-arcs or --penalty, not both.";
    if (remove_arcs) penalty = kInfiniteCost;
    const IntegerSet labels(ReadIntegerList(labels_file));
    const Side side = on_output ? Side::kOutput : Side::kInput;
    StoredFst stored = ReadStoredFst(from);
    if (penalty == -kInfiniteCost) {
      RemoveLabels(side, labels, &stored.fst);
      // As in Kaldi, the side that changed loses its symbol table.
      (on_output ? stored.symbols.output : stored.symbols.input).clear();
    } else {
      stored.fst = WithPenalty(stored.fst, side, labels, penalty);
    }
    WriteStoredFst(stored, to);
    return 0;
  });
}
