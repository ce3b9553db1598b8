// The memory of the GPU's objective, apart from its kernels, so that its size
// can be known without a GPU.

#pragma once

#include "chain/denominator-layout.h"
#include "chain/objective-backend.h"
#include "device/gpu-runtime.h"

namespace kaldi {
inline namespace cortado {

namespace chain {

// Where a block's arrays start, counted in one value per lane. The arrays that
// are read at random come first: those that do not fit in shared memory go to
// global memory.
struct DenominatorWorkspace {
  int32 carries, emissions, inputs, sums, loops, end;
  int32 shared_end;

  DenominatorWorkspace(int32 threads, int32 pdfs, int32 nodes, int32 capacity)
      : carries(32),
        emissions(carries + threads),
        inputs(emissions + pdfs),
        sums(inputs + nodes),
        loops(sums + nodes),
        end(loops + nodes),
        shared_end(emissions) {
    for (const int32 boundary : {inputs, sums, loops, end})
      if (boundary <= capacity) shared_end = boundary;
  }
};

class DenominatorBuffers {
 public:
  static constexpr int32 kMaxThreads = 1024;

  // `limits` are within the card's.
  DenominatorBuffers(const Stream &stream, const DenominatorGraph &graph,
                     const GpuLimits &limits);

  // Makes room for a minibatch. Returns how many of its sequences to take in
  // each turn.
  int32 Prepare(int32 num_sequences, int32 num_frames);

 protected:
  struct Matrix {
    int32 num_chunks = 0;
    DeviceBuffer<float> values;
    DeviceBuffer<uint16> narrow_codes;
    DeviceBuffer<uint32> wide_codes;
    DeviceBuffer<int32> first_rows;
    DeviceBuffer<DealtMatrix::Carries> carries;
  };

  // Of shared memory, in values for each lane.
  int32 Capacity(int32 lanes) const {
    return limits_.shared_bytes / (lanes * static_cast<int32>(sizeof(float)));
  }
  bool FitsSharedMemory(int32 lanes) const;
  Matrix Upload(const DealtMatrix &dealt) const;

  const Stream &stream_;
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

// Emissions, and the two posteriors.
constexpr int32 kRowArrays = 3;
constexpr int32 kRowStaticBytes = 1024;

struct RowSums {
  float squared_outputs;  // NaN if the row failed
  float xent;
};

// All but the denominator's.
struct ObjectiveBuffers {
  ObjectiveBuffers(const Stream &stream, int32 num_pdfs,
                   const GpuLimits &limits);
  void Prepare(const Stream &stream, const PackedSupervision::Shape &shape);

  const int32 num_overflow_blocks;
  DeviceBuffer<int32> block;
  DeviceBuffer<double> numerator_values;
  DeviceBuffer<RowSums> row_sums;
  DeviceBuffer<uint32>
      row_overflow;  // each block's arrays, if shared memory is too small
};

// Lowers `limits` to what the card and the memory budget allow.
GpuLimits WithinCard(GpuLimits limits, const GpuProperties &card,
                     size_t budget_bytes);

}  // namespace chain

}  // namespace cortado
}  // namespace kaldi
