
#include "device/cu-device.h"
#include "device/gpu-program.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Exits with 0 if this build has CUDA, and with 1 if not.

Usage: cuda-compiled
 e.g.: cuda-compiled && echo yes
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    po.Positional<0>(argc, argv);
    return CuDevice::Instantiate().BuiltWithCuda() ? 0 : 1;
  });
}
