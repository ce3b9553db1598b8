
#include "fstext/fst-edits.h"
#include "fstext/stored-fst.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Adds a self-loop for each pair of labels from two lists, on the states that are
final or have an output label on some arc. This lets a grammar's disambiguation
symbols pass through a lexicon.

Usage: fstaddselfloops [options] <input-labels> <output-labels> [<fst-in> \
         [<fst-out>]]
 e.g.: fstaddselfloops wdisambig_phones.int wdisambig_words.int L.fst \
         L_disambig.fst
)";

FlatFst WithLoops(const FlatFst &fst, const std::vector<int32> &inputs,
                  const std::vector<int32> &outputs) {
  FlatFst result;
  result.start = fst.start;
  for (int32 state = 0; state < fst.NumStates(); ++state) {
    result.AddState(fst.finals[state]);
    bool needs_loops = fst.finals[state] != kInfiniteCost;
    for (const FlatArc &arc : fst.Arcs(state)) {
      result.AddArcToLastState(arc);
      needs_loops |= arc.olabel != 0;
    }
    for (size_t i = 0; needs_loops && i < inputs.size(); ++i)
      result.AddArcToLastState({inputs[i], outputs[i], 0.0f, state});
  }
  return result;
}

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    const auto [input_file, output_file, from, to] =
        po.Positional<2, 2>(argc, argv);
    const std::vector<int32> inputs = ReadIntegerList(input_file),
                             outputs = ReadIntegerList(output_file);
    if (inputs.size() != outputs.size())
      KALDI_ERR << input_file << " and " << output_file
                << " must list equally many labels.";
    EditFsts(from, to,
             [&](FlatFst *fst) { *fst = WithLoops(*fst, inputs, outputs); });
    return 0;
  });
}
