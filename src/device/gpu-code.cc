#include "device/gpu-code.h"

#include <sstream>

namespace kaldi {
inline namespace cortado {

std::string CudaVersionName(int32 version) {
  return std::to_string(version / 1000) + "." +
         std::to_string(version % 1000 / 10);
}

std::string CapabilityName(int32 capability) {
  return std::to_string(capability / 10) + "." +
         std::to_string(capability % 10);
}

GpuCode::GpuCode(int32 toolkit_version, const std::string &targets)
    : toolkit_version_(toolkit_version) {
  std::istringstream names(targets);
  for (std::string name; names >> name;) {
    std::istringstream rest(name.substr(name.find('_') + 1));
    Target target{name.rfind("sm_", 0) == 0, 0, ""};
    rest >> target.capability >> target.suffix;
    targets_.push_back(target);
  }
}

bool GpuCode::Target::RunsOn(int32 card) const {
  if (suffix == "a") return card == capability;
  const bool crosses_generations = !is_native && suffix.empty();
  return card >= capability &&
         (crosses_generations || card / 10 == capability / 10);
}

GpuCode::Fit GpuCode::FitOn(int32 capability, int32 driver_version) const {
  bool has_ptx = false;
  for (const Target &target : targets_) {
    if (!target.RunsOn(capability)) continue;
    if (target.is_native) return {};
    has_ptx = true;
  }
  if (targets_.empty()) return {};
  // A driver cannot compile the PTX of a later toolkit.
  const bool compiles = has_ptx && driver_version >= toolkit_version_;
  return {
      compiles ? Fit::kNeedsCompiling : Fit::kNone,
      "the card has capability " + CapabilityName(capability) +
          ", but this build is " + ToString() +
          (compiles  ? ". The driver must compile the kernels first, which can "
                       "take minutes"
           : has_ptx ? ", which the driver for CUDA " +
                           CudaVersionName(driver_version) + " cannot compile"
                     : "") +
          ". In src, run: ./configure --use-cuda --cuda-arch=" +
          std::to_string(capability) +
          " && make -j (with a CUDA Toolkit that knows the card)"};
}

std::string GpuCode::DriverProblem(int32 driver_version) const {
  if (driver_version == 0) return "no NVIDIA driver is installed";
  return "the NVIDIA driver is for CUDA " + CudaVersionName(driver_version) +
         ", which is too old for this build of CUDA " +
         CudaVersionName(toolkit_version_) +
         ". Update the driver; or in src, run ./configure --cudatk-dir=DIR "
         "with the CUDA " +
         CudaVersionName(driver_version) + " Toolkit, and make";
}

std::string GpuCode::ToString() const {
  const auto list = [this](bool native, const std::string &kind) {
    std::string names;
    for (const Target &target : targets_)
      if (target.is_native == native)
        names += (names.empty() ? "" : ", ") +
                 CapabilityName(target.capability) + target.suffix;
    return names.empty() ? "no " + kind : kind + " for " + names;
  };
  const std::string toolkit = "CUDA " + CudaVersionName(toolkit_version_);
  return targets_.empty() ? toolkit
                          : toolkit + " with " + list(true, "native code") +
                                " and " + list(false, "PTX");
}

}  // namespace cortado
}  // namespace kaldi
