// Scores that a CudaDecoder fetches frame by frame.

#pragma once

#include "base/kaldi-types.h"

namespace kaldi {
inline namespace cortado {

class DecodableInterface {
 public:
  virtual ~DecodableInterface() = default;

  virtual BaseFloat LogLikelihood(int32 frame, int32 index) = 0;
  virtual bool IsLastFrame(int32 frame) const = 0;
  virtual int32 NumFramesReady() const = 0;
  virtual int32 NumIndices() const = 0;
};

namespace cuda_decoder {

class CudaDecodableInterface : public DecodableInterface {
 public:
  // The frame's score for each pdf, in the memory of the decoder's device.
  virtual BaseFloat *GetLogLikelihoodsCudaPointer(int32 subsampled_frame) = 0;
};

}  // namespace cuda_decoder

}  // namespace cortado
}  // namespace kaldi
