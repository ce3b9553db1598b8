// What a build has for GPUs, and whether that fits a card and its driver.
// Capabilities are 90 for 9.0, and CUDA's versions 12040 for 12.4.

#pragma once

#include <string>
#include <vector>

#include "base/kaldi-types.h"

namespace kaldi {
inline namespace cortado {

std::string CudaVersionName(int32 version);
std::string CapabilityName(int32 capability);

class GpuCode {
 public:
  // Of unknown targets, which fit every card.
  GpuCode() = default;
  // `targets` are nvcc's names, such as "sm_80 sm_90a compute_90".
  GpuCode(int32 toolkit_version, const std::string &targets);

  struct Fit {
    enum Kind { kNative, kNeedsCompiling, kNone } kind = kNative;
    // Unless native: what is lacking, and the remedy. It has no full stop.
    std::string problem = {};
  };
  Fit FitOn(int32 capability, int32 driver_version) const;
  // Why the CUDA runtime refuses this driver, whose version is 0 if there is
  // none.
  std::string DriverProblem(int32 driver_version) const;

  // Such as "CUDA 13.0, with native code for 8.0 and PTX for 8.0".
  std::string ToString() const;

 private:
  struct Target {
    bool is_native;
    int32 capability;
    // 'a' for that card alone, and 'f' for its generation.
    std::string suffix;

    bool RunsOn(int32 card) const;
  };

  int32 toolkit_version_ = 0;
  std::vector<Target> targets_;
};

}  // namespace cortado
}  // namespace kaldi
