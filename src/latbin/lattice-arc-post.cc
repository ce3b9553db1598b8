#include <cmath>
#include <optional>

#include "hmm/transition-model.h"
#include "lat/lattice-tables.h"
#include "lat/path-costs.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Prints a line for each arc of lattices, with tabs between the key, the first
frame, the number of frames, the posterior and the word. Given a model, it adds
the phones that end on the arc. Align the words or phones first.

Usage: lattice-arc-post [options] [<model>] <lattice-rspecifier> <text-out>
 e.g.: lattice-arc-post --acoustic-scale=0.1 final.mdl ark:aligned.ark arcs.txt
)";

struct ArcPrinter {
  float min_posterior = 0.0001f;
  bool with_alignment = false;
  std::optional<TransitionModel> model;

  void Print(const std::string &key, const FlatLattice &lattice,
             std::ostream &os) const {
    const std::vector<int32> times = StateTimes(lattice);
    const PathCosts costs(lattice, Semiring::kLog);
    for (int32 s = 0; s < lattice.NumStates(); ++s) {
      for (const auto &[word, next, weight] : lattice.Arcs(s)) {
        const auto posterior =
            static_cast<float>(std::exp(-costs.Excess(s, weight, next)));
        if (posterior <= min_posterior) continue;
        os << key << '\t' << times[s] << '\t' << weight.num_frames << '\t'
           << posterior << '\t' << word;
        std::string ids, phones;
        for (const int32 id : lattice.Alignment(weight)) {
          if (with_alignment)
            ids += (ids.empty() ? "" : ",") + std::to_string(id);
          if (model && model->IsFinal(id))
            phones += (phones.empty() ? "" : " ") +
                      std::to_string(model->TransitionIdToPhone(id));
        }
        if (with_alignment) os << '\t' << ids;
        if (model) os << '\t' << phones;
        os << '\n';
      }
    }
  }
};

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    LatticeScaleOptions scales;
    ArcPrinter printer;
    ParseOptions po(kUsage);
    scales.RegisterAcoustic(&po);
    scales.RegisterLm(&po);
    po.Register("min-post", &printer.min_posterior,
                "Print only the arcs with a greater posterior");
    po.Register("print-alignment", &printer.with_alignment,
                "Print the transition ids after the word");
    const std::vector<std::string> args = po.Arguments(argc, argv, 2, 3);
    if (args.size() == 3)
      printer.model = ReadKaldiObject<TransitionModel>(args[0]);
    Output output(args.back());
    const LatticeCounts counts =
        ForEachLattice(args[args.size() - 2],
                       [&](const std::string &key, FlatLattice *lattice) {
                         ScaleLattice(scales.Scales(), lattice);
                         TopSortAndTrim(lattice);
                         if (!HasPaths(key, *lattice)) return false;
                         printer.Print(key, *lattice, output.Stream());
                         return true;
                       });
    output.Close();
    return counts.Report();
  });
}
