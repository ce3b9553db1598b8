#include "lat/lattice-tables.h"
#include "lat/rescore-lattice.h"
#include "lm/backoff-difference.h"
#include "lm/const-arpa-lm.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Exchanges the language model of lattices in one pass, and drops the histories
that fall far behind. In an FST, a word backs off only if it has no arc.

Usage: lattice-lmrescore-pruned [options] <old-lm-fst> <new-lm> \
         <lattice-rspecifier> <lattice-wspecifier>
 e.g.: lattice-lmrescore-pruned --acoustic-scale=0.1 small/G.fst large/G.fst \
         ark:lat.ark ark:out.ark
)";

constexpr float kBeam = 6.0f;

std::unique_ptr<LanguageModel> ReadModel(const std::string &rxfilename,
                                         bool is_const_arpa) {
  if (is_const_arpa)
    return std::make_unique<ConstArpaLm>(
        ReadKaldiObject<ConstArpaLm>(rxfilename));
  return std::make_unique<BackoffFstModel>(rxfilename);
}

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    LatticeScaleOptions scales;
    float lm_scale = 1.0f;
    bool is_const_arpa = false;
    ParseOptions po(kUsage);
    scales.RegisterAcoustic(&po);
    po.Register("lm-scale", &lm_scale, "Multiplies the costs of both models");
    po.Register("add-const-arpa", &is_const_arpa,
                "The new model is a G.carpa instead of an FST");
    const auto [old_file, new_file, from, to] = po.Positional<4>(argc, argv);
    const LatticeScales inverse = scales.InverseScales();
    BackoffFstModel old_model(old_file);
    const std::unique_ptr<LanguageModel> new_model =
        ReadModel(new_file, is_const_arpa);
    ModelDifference difference(new_model.get(), &old_model);
    const LatticeCounts counts = EditLattices(
        from, to, [&](const std::string &key, FlatLattice *lattice) {
          ScaleLattice(scales.Scales(), lattice);
          *lattice = ComposeWithModel(std::move(*lattice), lm_scale, kBeam,
                                      &difference);
          ScaleLattice(inverse, lattice);
          return HasPaths(key, *lattice);
        });
    KALDI_LOG << "Overall, succeeded for " << counts.done
              << " lattices, failed for " << counts.failed;
    return counts.done > 0 ? 0 : 1;
  });
}
