
#include "fstext/compose-context.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Replaces the phones on an FST's input side by phones in context, and writes
what each new label stands for.

Usage: fstcomposecontext [options] <labels-out> [<fst-in> [<fst-out>]]
 e.g.: fstcomposecontext --read-disambig-syms=disambig.int ilabels LG.fst \
         CLG.fst
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    bool binary = true;
    int32 width = 3, central = 1;
    std::string disambig_in, disambig_out;
    ParseOptions po(kUsage);
    po.Register("binary", &binary,
                "Write the labels in binary instead of text");
    po.Register("context-size", &width, "Phones in a window");
    po.Register("central-position", &central,
                "The modelled phone's place in the window, from 0");
    po.Register("read-disambig-syms", &disambig_in,
                "File of the input's disambiguation symbols");
    po.Register("write-disambig-syms", &disambig_out,
                "File to write the output's disambiguation symbols to");
    po.RegisterUnsupported("nonterm-phones-offset", -1,
                           "expand the grammar's nonterminals first");
    const auto [labels_file, from, to] = po.Positional<1, 2>(argc, argv);
    ContextLabels labels;
    const FlatFst result =
        ComposeContext(ReadFlatFst(from), width, central,
                       IntegerSet(ReadIntegerList(disambig_in)), &labels);
    std::vector<int32> disambiguating;
    for (int32 label = 0; label < static_cast<int32>(labels.meanings.size());
         ++label)
      if (labels.IsDisambiguation(label)) disambiguating.push_back(label);
    WriteKaldiObject(labels, labels_file, binary);
    WriteIntegerList(disambiguating, disambig_out);
    WriteFlatFst(result, to);
    return 0;
  });
}
