#include "cudamatrix/gpu-startup.h"
#include "device/cpu-threads.h"
#include "device/gpu-program.h"
#include "feat/paired-tables.h"
#include "nnet3am/am-nnet-simple.h"
#include "nnet3plan/chunk-options.h"
#include "nnet3plan/xvector.h"
#include "util/ordered-tasks.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;
using namespace kaldi::nnet3;

constexpr const char *kUsage = R"(
Writes one vector for each utterance, from a network with statistics pooling.

Usage: nnet3-xvector-compute [options] <nnet-in> <feats-rspecifier> \
         <vectors-wspecifier>
 e.g.: nnet3-xvector-compute --min-chunk-size=25 --chunk-size=10000 \
         extractor.raw ark:feats.ark ark:xvectors.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    GpuProgram gpu(&po, "no");
    XvectorOptions options;
    options.Register(&po);
    int32 num_threads = 1;
    RegisterNumThreads(&po, &num_threads);
    RegisterIgnoredComputationOptions(&po);
    po.RegisterIgnored("cache-capacity", 64);
    po.RegisterIgnored("use-shortcut", true);
    po.RegisterIgnored("cached-compiler-in", std::string());
    po.RegisterIgnored("cached-compiler-out", std::string());
    const auto arguments = po.Positional<3>(argc, argv);
    const CpuThreads threads(num_threads);
    Nnet nnet;
    const ComputeDevice device =
        SelectDeviceWhile(&gpu, [&] { nnet = ReadNnet(arguments[0]); });
    const Stream stream(device.kind);
    TableWriter<Vector<float>> writer(arguments[2]);
    XvectorComputer computer(
        stream, device.precision, std::move(nnet), options,
        [&](const std::string &key, const Vector<float> &xvector) {
          writer.Write(key, xvector);
        });
    UtteranceCounts counts;
    try {
      counts = ForEachUtterance(arguments[1], [&](const std::string &key,
                                                  const Matrix<float> &feats) {
        if (computer.Add(key, feats)) return true;
        KALDI_WARN << "Skipping utterance " << key << ", whose "
                   << feats.NumRows() << " frames are too few.";
        return false;
      });
    } catch (const KaldiFatalError &) {
      computer.Flush();  // the utterances before the faulty one
      throw;
    }
    computer.Flush();
    writer.Close();
    KALDI_LOG << "Done " << counts.done << " utterances, failed for "
              << counts.skipped;
    return counts.ExitStatus();
  });
}
