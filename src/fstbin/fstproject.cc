#include <fst/vector-fst.h>

#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Copies the labels of one side of an FST to the other. It stands in for
OpenFst's tool, whose flag differs between releases, and takes both forms.

Usage: fstproject [options] [<fst-in> [<fst-out>]]
 e.g.: fstproject --project_type=output G.fst words.fst
)";

template <typename Arc>
void ProjectAndWrite(std::istream &is, const fst::FstHeader &header,
                     bool on_output, const std::string &to) {
  const std::unique_ptr<fst::Fst<Arc>> stored(
      fst::Fst<Arc>::Read(is, fst::FstReadOptions("the input", &header)));
  if (!stored) KALDI_ERR << "The FST is cut short or corrupt.";
  fst::VectorFst<Arc> result(*stored);
  for (int32 state = 0; state < result.NumStates(); ++state) {
    for (fst::MutableArcIterator<fst::VectorFst<Arc>> arcs(&result, state);
         !arcs.Done(); arcs.Next()) {
      Arc arc = arcs.Value();
      arc.ilabel = arc.olabel = on_output ? arc.olabel : arc.ilabel;
      arcs.SetValue(arc);
    }
  }
  const fst::SymbolTable *symbols =
      on_output ? stored->OutputSymbols() : stored->InputSymbols();
  result.SetInputSymbols(symbols);
  result.SetOutputSymbols(symbols);
  WriteTo(to,
          [&](std::ostream &os) { result.Write(os, fst::FstWriteOptions()); });
}

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    bool on_output = false;
    std::string side = "input";
    ParseOptions po(kUsage);
    po.Register("project-output", &on_output, "Keep the output labels");
    po.Register("project-type", &side, "The labels to keep: input or output");
    const auto arguments = po.Positional<0, 2>(argc, argv);
    if (side != "input" && side != "output")
      KALDI_ERR << "--project_type must be input or output, not " << side
                << '.';
    on_output |= side == "output";
    ReadFrom(arguments[0], [&](std::istream &is) {
      fst::FstHeader header;
      if (!header.Read(is, "the input"))
        KALDI_ERR << "This is not a binary FST; make one with fstcompile.";
      if (header.ArcType() == fst::StdArc::Type())
        return ProjectAndWrite<fst::StdArc>(is, header, on_output,
                                            arguments[1]);
      if (header.ArcType() == fst::LogArc::Type())
        return ProjectAndWrite<fst::LogArc>(is, header, on_output,
                                            arguments[1]);
      KALDI_ERR << "Arcs of type " << header.ArcType()
                << " are not supported; use OpenFst's own fstproject.";
    });
    return 0;
  });
}
