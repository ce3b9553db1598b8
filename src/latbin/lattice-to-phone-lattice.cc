
#include "hmm/transition-model.h"
#include "lat/lattice-tables.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Replaces the words of lattices by phones or, with --replace-words=false, their
transition ids.

Usage: lattice-to-phone-lattice [options] <model> <lattice-rspecifier> \
         <lattice-wspecifier>
 e.g.: lattice-to-phone-lattice final.mdl ark:words.lats ark:phones.lats
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    bool replace_words = true;
    ParseOptions po(kUsage);
    po.Register("replace-words", &replace_words,
                "Put the phones in place of the words");
    const auto [model_file, from, to] = po.Positional<3>(argc, argv);
    const auto model = ReadKaldiObject<TransitionModel>(model_file);
    const auto relabel = [&](const std::string & /*key*/,
                             FlatLattice *lattice) {
      RawLattice raw = ToRawLattice(*lattice);
      for (RawLattice::Arc &arc : raw.arcs)
        (replace_words ? arc.word : arc.transition_id) =
            model.PhoneMarkedBy(arc.transition_id);
      *lattice = ToFlatLattice(raw);
      return true;
    };
    return EditLattices(from, to, relabel).Report();
  });
}
