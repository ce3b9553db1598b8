// Runs the usual kind of x-vector network on many chunks of any lengths at
// once, without a plan for each length.
//
// The layers before the pooling treat all frames alike and read a fixed
// context. So they run over the chunks laid end to end, in tiles of one shape,
// and each chunk then pools those of its frames whose context lies within it.

#pragma once

#include <memory>

#include "cudamatrix/device-matrix.h"
#include "nnet3/nnet-nnet.h"
#include "nnet3/nnet-statistics-component.h"
#include "nnet3plan/nnet-forward.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

class BatchedPoolingNnet {
 public:
  // Null for a network of another kind, such as a recurrent one or one that
  // pools twice.
  static std::unique_ptr<BatchedPoolingNnet> IfPossible(
      const Stream &stream, MatmulPrecision precision, const Nnet &nnet);

  BatchedPoolingNnet(const Stream &stream, MatmulPrecision precision,
                     const Nnet &before, StatisticsPoolingComponent pooling,
                     const Nnet &after);

  // The frames of a chunk in which there is just one to pool.
  int32 FewestFrames() const {
    return before_.LeftContext() + 1 + before_.RightContext();
  }
  // A row for each chunk: its output at time 0.
  Matrix<float> ComputeToHost(Span<const Matrix<float>> chunks);

 private:
  DeviceMatrix ForEachRow(NnetForward *layers, MatrixView<const float> rows,
                          int32 tile_rows) const;

  const Stream &stream_;
  NnetForward before_;
  const StatisticsPoolingComponent pooling_;
  NnetForward after_;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
