#include "nnet3/nnet-edits.h"
#include "nnet3/nnet-utils.h"
#include "nnet3am/am-nnet-simple.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

int main(int argc, char **argv) {
  using namespace kaldi;
  return RunProgram([&] {
    ParseOptions po(
        "Copies a raw network, or the network of an acoustic model, with "
        "optional\n"
        "changes.\n"
        "Usage: nnet3-copy [options] <nnet-in> <raw-nnet-out>\n"
        " e.g.: nnet3-copy --learning-rate=0.001 --binary=false 0.raw "
        "text.raw");
    bool binary = true, batchnorm_test_mode = false;
    nnet3::NnetEditOptions changes;
    po.Register("binary", &binary, "Write binary instead of text");
    po.Register("batchnorm-test-mode", &batchnorm_test_mode,
                "The mode that all batch normalisation is put in, unless "
                "--prepare-for-test is given");
    changes.Register(&po);
    const auto [from, to] = po.Positional<2>(argc, argv);

    nnet3::Nnet nnet = nnet3::ReadNnet(from);
    changes.ApplyConfigAndLearningRate(&nnet);
    changes.ApplyScale(&nnet);
    changes.ApplyEdits(&nnet);
    nnet3::SetBatchnormTestMode(batchnorm_test_mode, &nnet);
    if (changes.prepare_for_test) nnet3::PrepareForTest(&nnet);
    WriteKaldiObject(nnet, to, binary);
    KALDI_LOG << "Copied raw neural net from " << from << " to " << to;
    return 0;
  });
}
