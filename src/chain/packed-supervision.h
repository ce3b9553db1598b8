#pragma once

#include "chain/chain-supervision.h"
#include "device/device-buffer.h"

namespace kaldi {
inline namespace cortado {

namespace chain {

// A minibatch's supervision in one block of pinned memory, ready to upload. A
// loader thread can fill it ahead of time. Reuse it: allocating is slow.
class PackedSupervision {
 public:
  // What the objective sizes its work by.
  struct Shape {
    int32 num_sequences = 0;
    int32 num_frames = 0;  // per sequence
    int32 num_pdfs = 0;
    float weight = 0;
    bool has_deriv_weights = false;
    size_t num_words = 0;       // in the block
    size_t scratch_values = 0;  // for the numerator's forward-backward
    int32 max_arcs = 0;         // into or out of one frame of one sequence
    size_t num_states = 0;
    size_t num_arcs = 0;
    int32 highest_pdf = -1;
  };

  // Waits, if need be, until the previous contents have been uploaded.
  // `deriv_weights` scale the rows of both derivatives; leave them empty for
  // none. Throws if a label or a length does not fit.
  void WaitAndPack(DeviceKind kind, const Supervision &supervision,
                   Span<const float> deriv_weights = {});

  const Shape &GetShape() const { return shape_; }
  // Copies the block, which numerator-layout.h describes, to the device.
  void Upload(const Stream &stream, int32 *device) const;

 private:
  Shape shape_;
  DeviceKind kind_ = DeviceKind::kCpu;
  PinnedBuffer<int32> words_;
  mutable Event uploaded_;
};

}  // namespace chain

}  // namespace cortado
}  // namespace kaldi
