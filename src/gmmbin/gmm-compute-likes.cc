
#include "gmmam/gmm-model.h"
#include "util/convert-table.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Writes the log-likelihood of each pdf at each frame.

Usage: gmm-compute-likes [options] <model> <feats-rspecifier> \
         <likelihoods-wspecifier>
 e.g.: gmm-compute-likes final.mdl ark:feats.ark ark:likes.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    const auto [model_file, from, to] = po.Positional<3>(argc, argv);
    const auto model = ReadKaldiObject<GmmModel>(model_file);
    const int64 num_done =
        ConvertTable<Matrix<float>>(from, to, [&](const Matrix<float> &feats) {
          model.CheckFeatures(feats);
          Matrix<float> likelihoods(feats.NumRows(),
                                    static_cast<int32>(model.pdfs.size()));
          for (int32 t = 0; t < feats.NumRows(); ++t)
            for (int32 pdf = 0; pdf < likelihoods.NumCols(); ++pdf)
              likelihoods(t, pdf) = model.pdfs[pdf].LogLikelihood(feats.Row(t));
          return likelihoods;
        });
    KALDI_LOG << "Computed the likelihoods of " << num_done << " utterances.";
    return 0;
  });
}
