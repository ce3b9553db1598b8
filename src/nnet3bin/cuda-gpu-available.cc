
#include "device/cu-device.h"
#include "device/gpu-program.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Logs what was built, the driver and the cards. Exits with 0 if a GPU can be used,
and otherwise says why not and exits with 1.

Usage: cuda-gpu-available [options]
 e.g.: cuda-gpu-available && echo yes
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    GpuProgram gpu(&po, "optional");
    po.Positional<0>(argc, argv);
    for (const std::string &line : CuDevice::Instantiate().Describe())
      KALDI_LOG << line;
    return gpu.SelectDevice() == DeviceKind::kGpu ? 0 : 1;
  });
}
