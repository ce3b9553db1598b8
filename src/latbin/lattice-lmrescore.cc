
#include "lat/lattice-tables.h"
#include "lm/fst-language-model.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Adds the costs of a language model, given as an acceptor, to the graph costs of
lattices. A scale of -1 takes out the model that they were decoded with.

Usage: lattice-lmrescore [options] <lattice-rspecifier> <lm-fst-in> \
         <lattice-wspecifier>
 e.g.: lattice-lmrescore --lm-scale=-1 ark:lat.ark 'fstproject \
         --project_type=output G.fst |' ark:out.ark
)";

FstLanguageModel ReadModel(const std::string &rxfilename) {
  FlatFst fst = ReadFlatFst(rxfilename);
  try {
    return FstLanguageModel(std::move(fst));
  } catch (const KaldiFatalError &) {
    RethrowWithContext("Cannot rescore with " + rxfilename);
  }
}

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    float scale = 1.0f;
    ParseOptions po(kUsage);
    po.Register("lm-scale", &scale, "Multiplies the model's costs");
    po.RegisterIgnored("num-states-cache", 50000);
    const auto [from, model_file, to] = po.Positional<3>(argc, argv);
    FstLanguageModel model = ReadModel(model_file);
    return RescoreLattices(from, to, scale, &model);
  });
}
