
#include "feat/feature-tables.h"
#include "gmmam/gmm-model.h"
#include "lat/lattice-tables.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Replaces the acoustic costs of lattices by those of another model with the same
tree, or of other features.

Usage: gmm-rescore-lattice [options] <model> <lattice-rspecifier> \
         <feats-rspecifier> <lattice-wspecifier>
 e.g.: gmm-rescore-lattice final.mdl ark:in.lats ark:adapted.ark \
         ark:out.lats
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    float old_scale = 0;
    ParseOptions po(kUsage);
    po.Register("old-acoustic-scale", &old_scale,
                "Share of the old acoustic costs to keep");
    const auto [model_file, from, feats_table, to] =
        po.Positional<4>(argc, argv);
    const auto model = ReadKaldiObject<GmmModel>(model_file);
    RandomAccessTableReader<Matrix<float>> features(feats_table);
    const auto rescore = [&](const std::string &key, FlatLattice *lattice) {
      if (!features.HasKey(key)) {
        KALDI_WARN << "No features for utterance " << key;
        return false;
      }
      const Matrix<float> &feats = features.Value(key);
      model.CheckFeatures(feats);
      CheckFeaturesAreFinite(feats);
      TopSortAndTrim(lattice);
      if (!HasPaths(key, *lattice)) return false;
      const std::vector<int32> times = StateTimes(*lattice);
      std::unordered_map<int64, float> known;
      const auto replace = [&](int32 frame, FlatLattice::Weight *weight) {
        weight->acoustic_cost *= old_scale;
        for (const int32 id : lattice->Alignment(*weight)) {
          if (frame >= feats.NumRows())
            KALDI_ERR << "It is longer than the " << feats.NumRows()
                      << " frames of its features.";
          const int32 pdf = model.transitions.TransitionIdToPdf(id);
          const auto [entry, is_new] =
              known.try_emplace(int64{frame} << 32 | pdf);
          if (is_new)
            entry->second = model.pdfs[pdf].LogLikelihood(feats.Row(frame));
          weight->acoustic_cost -= entry->second;
          ++frame;
        }
      };
      for (int32 state = 0; state < lattice->NumStates(); ++state) {
        if (lattice->finals[state].IsPossible())
          replace(times[state], &lattice->finals[state]);
        for (uint32 a = lattice->arc_starts[state];
             a < lattice->arc_starts[state + 1]; ++a)
          replace(times[state], &lattice->arcs[a].weight);
      }
      return true;
    };
    return EditLattices(from, to, rescore).Report();
  });
}
