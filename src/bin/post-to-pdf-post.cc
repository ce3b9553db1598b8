
#include "hmm/posterior.h"
#include "hmm/transition-model.h"
#include "util/convert-table.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Turns posteriors of transition ids into posteriors of pdfs.

Usage: post-to-pdf-post [options] <model> <posteriors-rspecifier> \
         <posteriors-wspecifier>
 e.g.: post-to-pdf-post final.mdl ark:post.ark ark:pdf_post.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    const auto [model_file, from, to] = po.Positional<3>(argc, argv);
    const auto model = ReadKaldiObject<TransitionModel>(model_file);
    const int64 count =
        ConvertTable<Posterior>(from, to, [&](const Posterior &post) {
          return ConvertPosteriorToPdfs(model, post);
        });
    KALDI_LOG << "Done converting " << count << " posteriors.";
    return count > 0 ? 0 : 1;
  });
}
