
#include "hmm/tree-accumulation.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Turns lines of phones into the questions of build-tree, and adds those about
the pdf class.

Usage: compile-questions [options] <topology> <phone-sets-in> \
         <questions-out>
 e.g.: compile-questions topo questions.int questions.qst
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ContextOptions context;
    bool binary = true;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write binary instead of text");
    context.Register(&po);
    po.RegisterUnsupported("num-iters-refine", 0,
                           "list more questions instead");
    const auto [topology_file, from, to] = po.Positional<3>(argc, argv);
    context.Check();
    const auto topology = ReadKaldiObject<HmmTopology>(topology_file);
    WriteKaldiObject(Questions(ReadIntegerLines(from), context.width,
                               MostPdfClasses(topology)),
                     to, binary);
    return 0;
  });
}
