// A trained network's numbers on a device, once for all the streams that run
// it.

#pragma once

#include <memory>

#include "nnet3plan/nnet-runner.h"
#include "nnet3plan/scoring-nnet.h"

#include "device/device-buffer.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

class UploadedNnet {
 public:
  // Waits for the upload. `stream` and `model` must outlive this object.
  UploadedNnet(const Stream &stream, const ScoringNnet &model,
               MatmulPrecision precision);

  // For any stream of the same device. It must not outlive this object.
  std::unique_ptr<NnetRunner> NewRunner(const Stream &stream) const;
  const float *OutputOffsets() const { return output_offsets_.Data(); }

 private:
  const ScoringNnet &model_;
  const MatmulPrecision precision_;
  std::shared_ptr<DeviceNnet> numbers_;
  DeviceBuffer<float> output_offsets_;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
