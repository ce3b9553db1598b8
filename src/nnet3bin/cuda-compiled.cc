
#include "device/cu-device.h"
#include "device/gpu-program.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Logs what was built, the driver and the cards. Exits with 0 if this build has
CUDA, and with 1 if not.

Usage: cuda-compiled
 e.g.: cuda-compiled && echo yes
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    po.Positional<0>(argc, argv);
    const CuDevice &device = CuDevice::Instantiate();
    for (const std::string &line : device.Describe()) KALDI_LOG << line;
    return device.BuiltWithCuda() ? 0 : 1;
  });
}
