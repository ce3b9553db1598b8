#pragma once

#include "base/kaldi-types.h"

namespace kaldi {
inline namespace cortado {

// The latest frames of a stream, in device memory, numbered from its start.
struct FrameRing {
  float *data;
  int32 rows, cols;

  KALDI_HD float &operator()(int64 frame, int32 col) const {
    return data[frame % rows * cols + col];
  }
};

}  // namespace cortado
}  // namespace kaldi
