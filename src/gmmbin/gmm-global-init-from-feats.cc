
#include "feat/paired-tables.h"
#include "gmm/ubm-training.h"
#include "util/kaldi-io.h"
#include "util/ordered-tasks.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Trains a diagonal GMM on a sample of frames, which it holds in memory.

Usage: gmm-global-init-from-feats [options] <feats-rspecifier> <gmm-out>
 e.g.: gmm-global-init-from-feats --num-gauss=512 --num-gauss-init=256 \
         --num-iters=20 ark:feats.ark 0.dubm
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    UbmOptions options;
    int32 num_frames = 200000, seed = 0;
    bool binary = true;
    ParseOptions po(kUsage);
    po.Register("binary", &binary, "Write binary instead of text");
    options.update.Register(&po);
    po.Register("num-gauss", &options.num_gauss, "Gaussians at the end");
    po.Register("num-gauss-init", &options.num_gauss_init,
                "Gaussians at the start; 0 for as many");
    po.Register("num-iters", &options.num_iters, "Passes over the sample");
    po.Register("num-frames", &num_frames, "Frames in the sample");
    po.Register("srand", &seed, "Seed for the sample and the first means");
    RegisterNumThreads(&po, &options.num_threads);
    const auto [from, to] = po.Positional<2>(argc, argv);
    if (num_frames < 1) KALDI_ERR << "--num-frames must be positive.";
    Rng rng(seed);
    FrameSample sample(num_frames);
    ForEachUtterance(
        from, [&](const std::string & /*key*/, const Matrix<float> &feats) {
          sample.Add(feats, &rng);
          return true;
        });
    WriteKaldiObject(TrainUbm(options, sample.Frames(), &rng), to, binary);
    return 0;
  });
}
