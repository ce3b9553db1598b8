// The table of what plans need to know about each type of component. A row is
// made of the overloads for that type in the *-lowering.h files. It must have
// one of Lower(); for the others, those on Component below are the default.

#pragma once

#include "matrix/kaldi-matrix.h"
#include "nnet3/nnet-component-itf.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

struct NodeLowering;
struct Operand;

// The weights of a linear map that is not trained, with the bias as a column.
inline Matrix<float> FixedWeightsOf(const Component & /*any*/) { return {}; }
// If it only scales and shifts each column, a row of scales and one of offsets.
inline Matrix<float> ColumnMapOf(const Component & /*any*/) { return {}; }
// The statistics that its kernels add to, and how they come back.
inline Matrix<double> StatsOf(const Component & /*any*/) { return {}; }
inline void SetStats(MatrixView<const double> /*stats*/, Component * /*any*/) {}
// If so it needs all its times at once, and cannot be part of a recurrence.
inline bool SpansFrames(const Component &component) {
  return component.PooledTimes().has_value();
}

struct ComponentKind {
  Operand (*lower)(const Component &, const NodeLowering &);
  Matrix<float> (*fixed_weights)(const Component &);
  Matrix<float> (*column_map)(const Component &);
  Matrix<double> (*stats)(const Component &);
  void (*set_stats)(MatrixView<const double>, Component *);
  bool (*spans_frames)(const Component &);
};

const ComponentKind &KindOf(const Component &component);

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
