
#include "chain/make-supervision.h"
#include "lat/lattice-tables.h"
#include "util/entry-context.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Makes the supervision of whole utterances, from the output of ali-to-phones
--write-lengths or, with --lattice-input, of lattice-align-phones
--replace-output-symbols.

Usage: chain-get-supervision [options] <tree> <model> <phones-rspecifier> \
         <supervision-wspecifier>
 e.g.: chain-get-supervision --lattice-input=true \
         --frame-subsampling-factor=3 tree 0.trans_mdl \
         ark:phone_lattices.ark ark:-
)";

using PhoneLengths = std::vector<std::pair<int32, int32>>;

FlatLattice AsLattice(const PhoneLengths &phones) {
  constexpr int64 kLongest = 1 << 30;
  FlatLattice lattice;
  lattice.start = 0;
  int64 total = 0;
  for (const auto &[phone, length] : phones) {
    if (length < 1 || (total += length) > kLongest)
      KALDI_ERR << "A phone has the length " << length << '.';
    const int32 state = lattice.AddState();
    lattice.AddArcToLastState(
        {phone, state + 1, {0, 0, 0, static_cast<uint32>(length)}});
    lattice.transition_ids.resize(
        std::max<size_t>(lattice.transition_ids.size(), length));
  }
  lattice.AddState({});
  return lattice;
}

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    chain::SupervisionOptions options;
    bool lattice_input = false;
    ParseOptions po(kUsage);
    options.Register(&po);
    po.Register("lattice-input", &lattice_input,
                "The input is lattices with a phone on each arc");
    const auto [tree_file, model_file, from, to] = po.Positional<4>(argc, argv);
    const auto tree = ReadKaldiObject<ContextDependency>(tree_file);
    const auto model = ReadKaldiObject<TransitionModel>(model_file);
    TableWriter<chain::Supervision> writer(to);
    const auto convert = [&](const std::string &key, FlatLattice *phones) {
      const std::optional<chain::Supervision> supervision =
          chain::MakeSupervision(options, tree, model, std::move(*phones));
      if (supervision)
        writer.Write(key, *supervision);
      else
        KALDI_WARN << "No supervision for utterance " << key
                   << ": it is empty, or has too many phones for its frames.";
      return supervision.has_value();
    };
    LatticeCounts counts;
    if (lattice_input) {
      counts = ForEachLattice(from, convert);
    } else {
      for (const auto &entry : ReadTable<PhoneLengths>(from)) {
        WithEntryContext("Utterance", entry.first, from, [&] {
          FlatLattice phones = AsLattice(entry.second);
          ++(convert(entry.first, &phones) ? counts.done : counts.failed);
        });
      }
    }
    writer.Close();
    KALDI_LOG << "Generated chain supervision information for " << counts.done
              << " utterances, errors on " << counts.failed;
    return counts.done > 0 ? 0 : 1;
  });
}
