// The denominator's recursions on the GPU; for nvcc only. denominator-cpu.h
// gives the mathematics and denominator-layout.h the graph's form.
//
// The forward and the backward recursion each rescale by their own sums, so
// they need nothing from each other and run side by side in one launch.

#pragma once

#include "chain/gpu-buffers.h"
#include "chain/row-order.h"
#include "device/kernel.h"

namespace kaldi {
inline namespace cortado {

namespace chain {

template <typename T>
__device__ T SumOverWarp(T value) {
  for (int distance = 16; distance > 0; distance /= 2)
    value += __shfl_xor_sync(~0u, value, distance);
  return value;
}

// What the recursions leave for some consecutive sequences. Element 0 of each
// pair is the forward one, and index t holds the values after t + 1 frames.
struct DenominatorPasses {
  int32 first_sequence;
  int32 num_sequences;
  int32 num_frames;
  int32 num_nodes;
  float leak;
  const DenominatorNode *nodes;
  float *values[2];       // by sequence, frame and node
  double *log_scales[2];  // by sequence and frame: what was divided out
  double *log_probs;      // by sequence of the whole minibatch

  __device__ int64 FrameIndex(int32 n, int32 t) const {
    return int64{n - first_sequence} * num_frames + t;
  }
};

class GpuDenominator : public DenominatorBuffers {
 public:
  // `limits` are within the card's.
  GpuDenominator(const Stream &stream, const DenominatorGraph &graph,
                 float leak, const GpuLimits &limits)
      : DenominatorBuffers(stream, graph, limits), leak_(leak) {}

  // Queues the recursions for `count` sequences from `first`. The result is
  // valid until the next call, and its log_probs until the next Prepare().
  DenominatorPasses Run(MatrixView<const float> output, RowOrder order,
                        int32 first, int32 count, bool backward);
  DenominatorPasses Run(MatrixView<const float> output, int32 first,
                        int32 count, bool backward) {
    return Run(output, RowOrder::ByFrame(num_sequences_), first, count,
               backward);
  }

 private:
  const float leak_;
};

}  // namespace chain

}  // namespace cortado
}  // namespace kaldi
