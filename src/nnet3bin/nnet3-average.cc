#include <cmath>

#include "nnet3/nnet-utils.h"
#include "nnet3am/am-nnet-simple.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"
#include "util/text-utils.h"

namespace {

// One weight for each model, adding up to 1.
std::vector<float> ParseWeights(const std::string &text, size_t num_models) {
  std::vector<float> weights;
  for (const std::string &item : kaldi::Split(text, ":"))
    if (!kaldi::ParseNumber(item, &weights.emplace_back()))
      KALDI_ERR << "--weights holds '" << item
                << "'; give numbers separated by ':'.";
  if (text.empty()) weights.assign(num_models, 1.0f);
  if (weights.size() != num_models)
    KALDI_ERR << "--weights holds " << weights.size() << " numbers for "
              << num_models << " models; give one for each.";
  float sum = 0.0f;
  for (const float weight : weights) sum += weight;
  if (sum == 0.0f || !std::isfinite(sum))
    KALDI_ERR << "--weights add up to " << sum
              << "; they must have a finite sum other than 0.";
  for (float &weight : weights) weight /= sum;
  return weights;
}

}  // namespace

int main(int argc, char **argv) {
  using namespace kaldi;
  return RunProgram([&] {
    ParseOptions po(
        "Averages the parameters and statistics of networks of one structure.\n"
        "Settings and fixed components come from the first.\n"
        "Usage: nnet3-average [options] <nnet-1> ... <nnet-N> <raw-nnet-out>\n"
        " e.g.: nnet3-average 2.1.raw 2.2.raw 2.3.raw 2.raw");
    bool binary = true;
    std::string weights_text;
    po.Register("binary", &binary, "Write binary instead of text");
    po.Register("weights", &weights_text,
                "One weight for each network, as in 1:2:1, scaled to add up to "
                "1; by default all are equal");
    po.RegisterIgnored("num-threads", -1);
    const std::vector<std::string> args = po.Arguments(argc, argv, 2, argc + 2);
    const std::vector<float> weights =
        ParseWeights(weights_text, args.size() - 1);

    nnet3::Nnet average = nnet3::ReadNnet(args[0]);
    nnet3::ScaleNnet(weights[0], &average);
    for (size_t i = 1; i < weights.size(); ++i) {
      const nnet3::Nnet nnet = nnet3::ReadNnet(args[i]);
      try {
        nnet3::AddNnet(nnet, weights[i], &average);
      } catch (...) {
        RethrowWithContext("Cannot average " + args[i] + " with " + args[0]);
      }
    }
    WriteKaldiObject(average, args.back(), binary);
    KALDI_LOG << "Averaged parameters of " << weights.size()
              << " neural nets, and wrote to " << args.back();
    return 0;
  });
}
