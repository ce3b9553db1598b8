// How the frames of several utterances lie, one after another, in the rows of
// a matrix.

#pragma once

#include <vector>

#include "device/device-buffer.h"

namespace kaldi {
inline namespace cortado {

// Where an utterance lies in a batch's samples.
struct WaveformExtent {
  int64 first_sample;
  int64 num_samples;
};

// Asks for the i-vector of an utterance's frames 0 to `frame`, both included. A
// frame past the end means the whole utterance.
struct IvectorRequest {
  int32 utterance;
  int32 frame;
};

struct FrameRows {
  int32 first;
  int32 count;
};

class FrameBatch {
 public:
  FrameBatch(const Stream &stream, const std::vector<int32> &num_frames);

  int32 NumRows() const { return static_cast<int32>(row_utterances_.Size()); }
  const std::vector<FrameRows> &Utterances() const { return utterances_; }

  // For kernels.
  struct DeviceView {
    const FrameRows *utterances;
    const int32 *row_utterances;
  };
  DeviceView OnDevice() const {
    return {device_utterances_.Data(), row_utterances_.Data()};
  }

 private:
  std::vector<FrameRows> utterances_;
  DeviceBuffer<FrameRows> device_utterances_;
  DeviceBuffer<int32> row_utterances_;
};

// What i-vector extraction works through at a time: few enough frames that
// their likelihoods stay in the device's cache.
struct IvectorTiles {
  int32 frames, pieces;
};
constexpr IvectorTiles kCpuIvectorTiles{256, 32};

// The height of the matrix products that work through `rows` rows, at most
// `limit` at a time. On the GPU it is always `limit`: one shape means one
// algorithm, whose rounding then does not depend on the rest of the batch.
inline int32 TileHeight(const Stream &stream, int32 rows, int32 limit) {
  return stream.OnGpu() || rows > limit ? limit : rows;
}

}  // namespace cortado
}  // namespace kaldi
