
#include "lat/lattice-tables.h"
#include "lm/const-arpa-lm.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Adds the costs of a const-arpa language model to the graph costs of lattices.
Take the old model out first, with lattice-lmrescore.

Usage: lattice-lmrescore-const-arpa [options] <lattice-rspecifier> \
         <const-arpa-in> <lattice-wspecifier>
 e.g.: lattice-lmrescore-const-arpa ark:lat.ark G.carpa ark:out.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    float scale = 1.0f;
    ParseOptions po(kUsage);
    po.Register("lm-scale", &scale, "Multiplies the model's costs");
    const auto [from, model_file, to] = po.Positional<3>(argc, argv);
    ConstArpaLm model;
    ReadKaldiObject(model_file, &model);
    return RescoreLattices(from, to, scale, &model);
  });
}
