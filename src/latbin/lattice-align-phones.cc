
#include "lat/lattice-tables.h"
#include "lat/word-align-lattice.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Moves the boundaries of a lattice's arcs to those of its phones.

Usage: lattice-align-phones [options] <model> <lattice-rspecifier> \
         <lattice-wspecifier>
 e.g.: lattice-align-phones --replace-output-symbols=true final.mdl \
         ark:in.lats ark:phones.lats
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    PhoneAlignOptions options;
    bool keep_faulty = true;
    ParseOptions po(kUsage);
    po.Register("replace-output-symbols", &options.label_with_phones,
                "Label the arcs with their phones instead of words");
    po.Register("reorder", &options.reorder,
                "Self-loops follow the forward transitions");
    po.Register("output-error-lats", &keep_faulty,
                "Also write lattices that have incomplete phones");
    po.RegisterUnsupported("remove-epsilon", true,
                           "the output never has empty arcs");
    const auto [model_file, from, to] = po.Positional<3>(argc, argv);
    const auto model = ReadKaldiObject<TransitionModel>(model_file);
    const auto align = [&](const std::string &key, FlatLattice *lattice) {
      const bool fits = PhoneAlignLattice(*lattice, model, options, lattice);
      if (!fits)
        KALDI_WARN << "Lattice for " << key
                   << " did not align correctly: it has incomplete phones.";
      return (fits || keep_faulty) && HasPaths(key, *lattice);
    };
    return EditLattices(from, to, align).Report();
  });
}
