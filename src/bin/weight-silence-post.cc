
#include "hmm/posterior.h"
#include "hmm/transition-model.h"
#include "util/convert-table.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"
#include "util/text-utils.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Multiplies the posteriors of silence phones by a weight.

Usage: weight-silence-post [options] <weight> <silence-phones> <model> \
         <posteriors-rspecifier> <posteriors-wspecifier>
 e.g.: weight-silence-post 0.0 1:2:3 final.mdl ark:post.ark ark:weighted.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    bool distribute = false;
    ParseOptions po(kUsage);
    po.Register("distribute", &distribute,
                "Shrink all of a frame's posteriors alike, to the same total");
    const auto [weight_text, phone_list, model_file, from, to] =
        po.Positional<5>(argc, argv);
    const auto model = ReadKaldiObject<TransitionModel>(model_file);
    float weight = 0;
    if (!ParseNumber(weight_text, &weight))
      KALDI_ERR << "The weight must be a number, not " << weight_text << '.';
    const IntegerSet phones(phone_list, "the silence phones");
    const int64 num_done =
        ConvertTable<Posterior>(from, to, [&](Posterior post) {
          WeightSilence(model, phones, weight, distribute, &post);
          return post;
        });
    KALDI_LOG << "Done " << num_done << " posteriors.";
    return num_done > 0 ? 0 : 1;
  });
}
