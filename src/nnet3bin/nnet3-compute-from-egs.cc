#include <cmath>

#include "cudamatrix/gpu-startup.h"
#include "device/gpu-program.h"
#include "nnet3am/am-nnet-simple.h"
#include "nnet3train/example-outputs.h"
#include "util/convert-table.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;
using namespace kaldi::nnet3;

constexpr const char *kUsage = R"(
Writes a network's output for each frame-level example: a row for each target.

Usage: nnet3-compute-from-egs [options] <nnet-in> <egs-rspecifier> \
         <matrix-wspecifier>
 e.g.: nnet3-compute-from-egs --apply-exp=true final.raw ark:egs.ark \
         ark:posteriors.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    bool apply_exp = false;
    std::string output_name = "output";
    ParseOptions po(kUsage);
    GpuProgram gpu(&po, "yes");
    po.Register("apply-exp", &apply_exp,
                "Write the exponentials of the outputs");
    po.Register("output-name", &output_name,
                "The output node, for which the examples must have targets");
    po.RegisterIgnored("binary", true);  // The wspecifier decides that.
    const auto args = po.Positional<3>(argc, argv);
    Nnet nnet;
    const ComputeDevice device =
        SelectDeviceWhile(&gpu, [&] { nnet = ReadNnet(args[0]); });
    const Stream stream(device.kind);
    ExampleOutputs outputs(stream, device.precision, nnet, output_name);
    const int64 count = ConvertTable<NnetExample>(
        args[1], args[2], [&](const NnetExample &example) {
          Matrix<float> rows = outputs.ComputeToHost(
              example.io, PartNamed(output_name, example.io).indexes);
          if (apply_exp)
            for (float &value : rows.Elements()) value = std::exp(value);
          return rows;
        });
    KALDI_LOG << "Processed " << count << " examples.";
    return 0;
  });
}
