// The feature files of HTK and of CMU Sphinx. Both are big-endian.

#pragma once

#include "matrix/kaldi-matrix.h"

namespace kaldi {
inline namespace cortado {

struct HtkFeatures {
  // Parts of `kind`.
  static constexpr uint16 kMfcc = 6, kFilterbank = 7, kPlp = 11,
                          kHasEnergy = 0x40, kHasC0 = 0x2000;

  Matrix<float> frames;
  int32 frame_period = 100000;  // in units of 100 ns
  uint16 kind = 0;
};
// Files that HTK has compressed or quantised are refused.
KALDI_DECLARE_OBJECT_FORMAT(HtkFeatures);

// The file does not give its dimension, which is taken to be 13.
struct SphinxFeatures {
  Matrix<float> frames;
};

template <>
struct ObjectFormat<SphinxFeatures> {
  static void Read(std::istream &is, SphinxFeatures *features);
};

}  // namespace cortado
}  // namespace kaldi
