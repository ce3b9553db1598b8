// Times the algorithms that fstext has in common with OpenFst.

#include <fst/arcsort.h>
#include <fst/compose.h>
#include <fst/connect.h>
#include <fst/encode.h>
#include <fst/minimize.h>
#include <fst/reverse.h>
#include <fst/rmepsilon.h>

#include <algorithm>
#include <cstdio>
#include <ctime>

#include "fstext/compose.h"
#include "fstext/fst-edits.h"
#include "fstext/kaldi-fst-io.h"
#include "fstext/minimize-encoded.h"
#include "fstext/remove-epsilons.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;
using Theirs = fst::StdVectorFst;

constexpr const char *kUsage = R"(
Prints the CPU seconds that Cortado's and OpenFst's algorithms take, each on its
own type, as the median of three runs. The inputs are a lexicon composed with a
grammar, and with each of some transcripts.

Usage: fst-algorithms <lexicon-fst> <grammar-fst> <transcripts-rspecifier>
 e.g.: fst-algorithms lang/L_disambig.fst lang/G.fst ark:text.int
)";

struct Timing {
  double seconds;
  int64 num_states;  // of the results
};

// `make` gives a fresh copy of an input, outside the time.
template <typename Make, typename Edit>
Timing Time(const std::vector<FlatFst> &inputs, Make make, Edit edit) {
  Timing runs[3] = {};
  for (Timing &run : runs) {
    std::vector<decltype(make(inputs[0]))> copies;
    for (const FlatFst &input : inputs) copies.push_back(make(input));
    const std::clock_t start = std::clock();
    for (auto &copy : copies) edit(&copy);
    run.seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
    for (const auto &copy : copies) run.num_states += copy.NumStates();
  }
  std::sort(runs, runs + 3, [](const Timing &a, const Timing &b) {
    return a.seconds < b.seconds;
  });
  return runs[1];
}

template <typename OurEdit, typename TheirEdit>
void Compare(const char *name, const std::vector<FlatFst> &inputs,
             OurEdit our_edit, TheirEdit their_edit) {
  const Timing ours = Time(
      inputs, [](const FlatFst &fst) { return fst; }, our_edit);
  const Timing theirs = Time(inputs, ToVectorFst, their_edit);
  std::printf("%-16s Cortado %.4f s, %ld states; OpenFst %.4f s, %ld states\n",
              name, ours.seconds, ours.num_states, theirs.seconds,
              theirs.num_states);
}

void CompareAll(const FlatFst &lexicon, std::vector<FlatFst> inputs) {
  const Theirs their_lexicon = ToVectorFst(lexicon);
  const auto compose = [&](FlatFst *fst) { *fst = Compose(lexicon, *fst); };
  for (FlatFst &input : inputs) SortArcs(Side::kInput, &input);
  Compare("compose", inputs, compose, [&](Theirs *fst) {
    Theirs result;
    fst::Compose(their_lexicon, *fst, &result,
                 fst::ComposeOptions(/*connect=*/false));
    *fst = result;
  });
  for (FlatFst &input : inputs) compose(&input);
  Compare(
      "connect", inputs, [](FlatFst *fst) { Connect(fst); },
      [](Theirs *fst) { fst::Connect(fst); });
  for (FlatFst &input : inputs) Connect(&input);
  Compare(
      "sort arcs", inputs, [](FlatFst *fst) { SortArcs(Side::kInput, fst); },
      [](Theirs *fst) {
        fst::ArcSort(fst, fst::ILabelCompare<fst::StdArc>());
      });
  Compare(
      "reverse", inputs, [](FlatFst *fst) { *fst = Reverse(*fst); },
      [](Theirs *fst) {
        Theirs result;
        fst::Reverse(*fst, &result);
        *fst = result;
      });
  // Reversing gives them epsilons to remove.
  for (FlatFst &input : inputs) input = Reverse(input);
  Compare(
      "remove epsilons", inputs, [](FlatFst *fst) { RemoveEpsilons(fst); },
      [](Theirs *fst) { fst::RmEpsilon(fst); });
  Compare(
      "minimise", inputs, [](FlatFst *fst) { MinimizeEncoded(fst); },
      [](Theirs *fst) {
        fst::ArcMap(fst, fst::QuantizeMapper<fst::StdArc>(kCostDelta));
        fst::EncodeMapper<fst::StdArc> encoder(
            fst::kEncodeLabels | fst::kEncodeWeights, fst::ENCODE);
        fst::Encode(fst, &encoder);
        fst::internal::AcceptorMinimize(fst);
        fst::Decode(fst, encoder);
      });
}

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    const auto [lexicon_file, grammar_file, transcripts] =
        po.Positional<3>(argc, argv);
    FlatFst lexicon = ReadFlatFst(lexicon_file);
    SortArcs(Side::kOutput, &lexicon);
    std::vector<FlatFst> sentences;
    for (const auto &entry : ReadTable<std::vector<int32>>(transcripts))
      sentences.push_back(LinearAcceptor(entry.second));
    std::printf("The grammar:\n");
    CompareAll(lexicon, {ReadFlatFst(grammar_file)});
    std::printf("%zu transcripts:\n", sentences.size());
    CompareAll(lexicon, std::move(sentences));
    return 0;
  });
}
