// The denominator's recursions on the GPU; for nvcc only. denominator-cpu.h
// gives the mathematics and denominator-layout.h the graph's form.
//
// The forward and the backward recursion each rescale by their own sums, so
// they need nothing from each other and run side by side in one launch.

#pragma once

#include "chain/denominator-layout.h"
#include "chain/objective-backend.h"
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

class GpuDenominator {
 public:
  // `limits` are within the card's.
  GpuDenominator(const Stream &stream, const DenominatorGraph &graph,
                 float leak, const GpuLimits &limits);

  // Makes room for a minibatch. Returns how many of its sequences to give to
  // each Run().
  int32 Prepare(int32 num_sequences, int32 num_frames);
  // Queues the recursions for `count` sequences from `first`. The result is
  // valid until the next call, and its log_probs until the next Prepare().
  DenominatorPasses Run(MatrixView<const float> output, int32 first,
                        int32 count, bool backward);

 private:
  struct Matrix {
    int32 num_chunks = 0;
    DeviceBuffer<float> values;
    DeviceBuffer<uint16> narrow_codes;
    DeviceBuffer<uint32> wide_codes;
    DeviceBuffer<int32> first_rows;
    DeviceBuffer<DealtMatrix::Carries> carries;
  };

  bool FitsSharedMemory(int32 lanes) const;
  Matrix Upload(const DealtMatrix &matrix) const;

  const Stream &stream_;
  const float leak_;
  const GpuLimits limits_;
  const int32 num_pdfs_;
  int32 num_nodes_ = 0;
  int32 num_threads_ = 0;
  DeviceBuffer<DenominatorNode> nodes_;
  Matrix matrices_[2];

  int32 num_sequences_ = 0;
  int32 num_frames_ = 0;
  int32 lanes_ = 1;
  DeviceBuffer<float> values_, overflow_;
  DeviceBuffer<double> log_scales_, log_probs_;
};

}  // namespace chain

}  // namespace cortado
}  // namespace kaldi
