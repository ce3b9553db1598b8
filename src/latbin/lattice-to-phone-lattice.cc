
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

void ReplaceWords(const TransitionModel &model, FlatLattice *lattice) {
  RawLattice raw = ToRawLattice(*lattice);
  for (RawLattice::Arc &arc : raw.arcs)
    arc.word = model.PhoneMarkedBy(arc.transition_id);
  *lattice = ToFlatLattice(raw);
}

// The arcs stay as they are, so that aligned words keep their own phones.
void ReplaceAlignments(const TransitionModel &model, FlatLattice *lattice) {
  std::vector<int32> phones;
  const auto replace = [&](FlatLattice::Weight *weight) {
    const auto first = static_cast<uint32>(phones.size());
    for (const int32 id : lattice->Alignment(*weight))
      if (model.IsFinal(id)) phones.push_back(model.TransitionIdToPhone(id));
    weight->first_id = first;
    weight->num_frames = static_cast<uint32>(phones.size()) - first;
  };
  for (FlatLattice::Arc &arc : lattice->arcs) replace(&arc.weight);
  for (FlatLattice::Weight &final : lattice->finals) replace(&final);
  lattice->transition_ids = std::move(phones);
}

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
      (replace_words ? ReplaceWords : ReplaceAlignments)(model, lattice);
      return true;
    };
    return EditLattices(from, to, relabel).Report();
  });
}
