// Applying a minibatch's change to parameters that share one buffer. All
// decisions are made on the device.

#pragma once

#include <vector>

#include "cudamatrix/blas.h"
#include "device/device-buffer.h"

namespace kaldi {
inline namespace cortado {

// Each group of parameters takes a whole number of pages of this many floats.
constexpr int32 kParameterPage = 1024;

struct ParameterGroup {
  int32 first_page;
  int32 num_pages;
  float decay;       // times the weights, joins the change (l2 regularisation)
  float max_change;  // the limit on the norm of what is applied; 0 for none
};

struct UpdateStep {
  float decay_scale = 1;
  float change_scale = 1;
  float limit_scale = 1;     // multiplies every limit
  float max_change = 0;      // for all groups together; 0 for none
  float retained_share = 0;  // of the change, kept as momentum
};

class ParameterUpdater {
 public:
  ParameterUpdater(const Stream &stream,
                   const std::vector<ParameterGroup> &groups);

  // Adds the decay to `change`, limits each group and then the whole, and adds
  // the result to `weights`. Sets `*norm`, in device memory, to the norm before
  // the last limit; if that is not finite the weights stay as they are.
  void Apply(const UpdateStep &step, float *weights, float *change,
             float *norm) const;

  // How often each group's limit has acted, and last the overall one.
  std::vector<int32> LimitCountsToHost() const {
    return limit_counts_.ToHost();
  }

 private:
  const Stream &stream_;
  DeviceBuffer<ParameterGroup> groups_;
  DeviceBuffer<int32> group_of_page_, limit_counts_;
  DeviceBuffer<float> page_squares_, group_squares_, group_factors_;
};

// One step towards `matrix` being `scale` times a matrix whose rows (or
// columns, if those are fewer) are orthonormal. A negative scale stands for
// whichever keeps the step orthogonal to the matrix.
void StepTowardsSemiOrthogonal(Blas *blas, float scale,
                               MatrixView<float> matrix, float *scratch);
size_t SemiOrthogonalScratchSize(int32 rows, int32 cols);

}  // namespace cortado
}  // namespace kaldi
