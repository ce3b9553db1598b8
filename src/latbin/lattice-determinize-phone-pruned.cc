#include "hmm/transition-model.h"
#include "lat/determinize-table.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Does what lattice-determinize-pruned does. With --word-determinize=false, each
sequence of phones for the same words keeps a path too.

Usage: lattice-determinize-phone-pruned [options] <model> \
         <lattice-rspecifier> <lattice-wspecifier>
 e.g.: lattice-determinize-phone-pruned --acoustic-scale=0.1 --beam=6 \
         final.mdl ark:raw.ark ark:lat.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    TableDeterminizer determinizer;
    bool by_words = true, by_phones = true;
    ParseOptions po(kUsage);
    determinizer.Register(&po);
    po.Register("word-determinize", &by_words,
                "Keep one path for each word sequence");
    po.Register("phone-determinize", &by_phones,
                "Without --word-determinize, tell paths apart by their phones; "
                "without both, keep every path");
    const auto [model_file, from, to] = po.Positional<3>(argc, argv);
    const auto model = ReadKaldiObject<TransitionModel>(model_file);
    if (!by_words && !by_phones) {
      const auto keep = [](const std::string & /*key*/,
                           FlatLattice * /*lattice*/) { return true; };
      return EditLattices(from, to, keep, determinizer.write_compact).Report();
    }
    for (int32 id = 0; !by_words && id <= model.NumTransitionIds(); ++id)
      determinizer.marked_phones.push_back(model.PhoneMarkedBy(id));
    return determinizer.Run(from, to);
  });
}
