// The numbers of a network, in a stream's memory.

#pragma once

#include <memory>
#include <vector>

#include "cudamatrix/half.h"
#include "cudamatrix/parameter-update.h"
#include "nnet3/nnet-nnet.h"
#include "nnet3plan/gradient-preconditioner.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

struct DeviceComponent {
  // Of a linear map. A bias is the last column; zeros fill the stride.
  MatrixView<float> weights;
  // After AddHalves(): the weights without the bias, padded with zeros to whole
  // packs, and the bias or null.
  MatrixView<const Half> half_weights;
  const float *bias = nullptr;
  // After AddBfloats(): the trainable weights as RoundWeights() left them.
  MatrixView<Bfloat> rounded_weights;
  // What training is about to add to the weights; empty if it never does.
  MatrixView<float> change;
  int32 first_page = 0, num_pages = 0;  // of trainable weights
  std::unique_ptr<GradientPreconditioner> preconditioner;
  // For two rows of weights that are preconditioned apart.
  std::unique_ptr<GradientPreconditioner> second_row_preconditioner;
  // Of a fixed map of each column: one row of scales and one of offsets.
  MatrixView<float> column_map;
  // As the component's StatsOf() lays them out.
  MatrixView<double> stats;
};

class DeviceNnet {
 public:
  // Makes room for changes and natural gradient only if `trainable`.
  DeviceNnet(const Stream &stream, const Nnet &nnet, bool trainable);

  // Lets plans run the layers in half precision. The weights must not change
  // afterwards.
  void AddHalves(const Nnet &nnet);
  // Lets plans train the layers in bfloats, on a copy of the weights that
  // RoundWeights() must renew whenever they have changed.
  void AddBfloats();
  void RoundWeights() const;

  DeviceComponent &operator[](int32 component) {
    return components_[component];
  }
  const DeviceComponent &operator[](int32 component) const {
    return components_[component];
  }
  // The pages of all updatable components, in order.
  float *Weights() const { return weights_.Data(); }
  float *Changes() const { return changes_.Data(); }
  // Every random choice of a minibatch follows from this.
  uint64 *Seed() const { return seed_.Data(); }

  // Leaves alone those in test mode.
  void ScaleBatchNormStats(double scale) const;
  // Writes weights and statistics to the network that this was made from.
  void CopyToHost(Nnet *nnet) const;

 private:
  void UploadUpdatable(const Nnet &nnet, bool trainable);
  void UploadFixed(const Component &component, DeviceComponent *on_device);
  void UploadStats(const Nnet &nnet);

  const Stream &stream_;
  std::vector<DeviceComponent> components_;
  DeviceBuffer<float> weights_, changes_;
  std::vector<DeviceMatrix> fixed_;
  DeviceBuffer<Half> halves_;
  DeviceBuffer<Bfloat> rounded_weights_;
  DeviceBuffer<double> stats_;  // those of batch normalisation come first
  size_t num_batch_norm_stats_ = 0;
  DeviceBuffer<uint64> seed_;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
