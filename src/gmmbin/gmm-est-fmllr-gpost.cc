
#include "feat/paired-tables.h"
#include "gmmam/fmllr-table.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
As gmm-est-fmllr, from the posteriors of gmm-post-to-gpost, which may come from
another model with the same Gaussians.

Usage: gmm-est-fmllr-gpost [options] <model> <feats-rspecifier> \
         <gpost-rspecifier> <transforms-wspecifier>
 e.g.: gmm-est-fmllr-gpost --spk2utt=ark:spk2utt final.mdl ark:feats.ark \
         ark:gpost.ark ark:trans.1
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    FmllrTableOptions options;
    ParseOptions po(kUsage);
    options.Register(&po);
    const auto [model_file, feats_table, post_table, to] =
        po.Positional<4>(argc, argv);
    const auto model = ReadKaldiObject<GmmModel>(model_file);
    RandomAccessTableReader<GaussPost> posteriors(post_table);
    const auto source = [&](const std::string &key,
                            const Matrix<float> &feats) {
      const GaussPost *post =
          FindPerFrame(&posteriors, key, feats.NumRows(), "posteriors");
      return post != nullptr ? std::optional(*post) : std::nullopt;
    };
    return EstimateFmllrTable(options, model, feats_table, source, to);
  });
}
