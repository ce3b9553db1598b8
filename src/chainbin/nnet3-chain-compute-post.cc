#include <cmath>

#include "chain/chain-training.h"
#include "chain/denominator-cpu.h"
#include "cudamatrix/gpu-startup.h"
#include "device/gpu-program.h"
#include "matrix/linear-algebra.h"
#include "nnet3am/am-nnet-simple.h"
#include "nnet3plan/utterance-scorer.h"
#include "util/kaldi-io.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;
using namespace kaldi::nnet3;

constexpr const char *kUsage = R"(
Writes each frame's posteriors of the pdfs, or of phones, that a chain model
gives with its denominator graph. Only the network uses the GPU.

Usage: nnet3-chain-compute-post [options] <nnet-in> <den-fst> \
         <feats-rspecifier> <matrix-wspecifier>
 e.g.: nnet3-chain-compute-post --frame-subsampling-factor=3 final.mdl den.fst \
         scp:feats.scp ark:posteriors.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    UtteranceScorerOptions options;
    chain::ChainTrainingOptions chain_options;
    chain_options.leaky_hmm_coefficient = 0.1f;
    float acoustic_scale = 1;
    std::string transform_file;
    ParseOptions po(kUsage);
    GpuProgram gpu(&po, "yes");
    options.Register(&po);
    po.Register("acoustic-scale", &acoustic_scale,
                "Multiplies the network's outputs");
    po.Register(
        "leaky-hmm-coefficient", &chain_options.leaky_hmm_coefficient,
        "The chance of jumping to any state; less makes sharper posteriors");
    po.Register("transform-mat", &transform_file,
                "Matrix with a row for each phone and a column for each pdf");
    const auto args = po.Positional<4>(argc, argv);
    chain_options.Check();
    Nnet nnet;
    const ComputeDevice device =
        SelectDeviceWhile(&gpu, [&] { nnet = ReadNnet(args[0]); });
    ScorerWithStream network(device.kind, device.precision, nnet, {}, options);
    const int32 num_pdfs = nnet.OutputDim("output");
    chain::CpuDenominator denominator(
        chain::ReadDenominatorGraph(args[1], num_pdfs),
        chain_options.leaky_hmm_coefficient);
    Matrix<float> transform;
    if (!transform_file.empty()) {
      ReadKaldiObject(transform_file, &transform);
      if (transform.NumCols() != num_pdfs)
        KALDI_ERR << transform_file << " has " << transform.NumCols()
                  << " columns for " << num_pdfs
                  << " pdfs; make it with the model's tree.";
    }
    SequentialTableReader<Matrix<float>> reader(args[2]);
    TableWriter<Matrix<float>> writer(args[3]);
    int64 num_read = 0;
    for (auto &[key, scores] : reader) {
      ++num_read;
      if (!network.scorer.Score(key, &scores)) continue;
      scores.Scale(acoustic_scale);
      Matrix<float> pdfs(scores.NumRows(), num_pdfs),
          phones(scores.NumRows(), transform.NumRows());
      if (!std::isfinite(denominator.Compute(scores, 1, pdfs.View()))) {
        KALDI_WARN << "Skipping " << key << ", whose posteriors are not finite";
        continue;
      }
      if (!transform_file.empty())
        Gemm(1.0f, pdfs.View(), kNoTrans, transform.View(), kTrans, 0.0f,
             phones.View());
      writer.Write(key, transform_file.empty() ? pdfs : phones);
    }
    const int64 num_done = writer.Close();
    KALDI_LOG << "Done " << num_done << " utterances, failed for "
              << num_read - num_done;
    return num_done > 0 ? 0 : 1;
  });
}
