#include "kaldicompat/cuda-fst.h"

#include <numeric>

#include "device/cu-device.h"

namespace kaldi {
inline namespace cortado {

namespace cuda_decoder {

CudaFst::CudaFst(const fst::Fst<Arc> &fst,
                 const TransitionInformation *trans_model)
    : stream_(CuDevice::Instantiate().Enabled() ? DeviceKind::kGpu
                                                : DeviceKind::kCpu),
      model_(trans_model),
      start_(fst.Start()) {
  const FlatFst flat = ToFlatFst(fst);
  num_states_ = flat.NumStates();
  int32 last_label = 1;
  for (const FlatArc &arc : flat.arcs)
    last_label = std::max(last_label, arc.ilabel);
  std::vector<int32> columns(model_ ? 0 : static_cast<size_t>(last_label) + 1);
  std::iota(columns.begin(), columns.end(), 0);
  graph_.emplace(stream_, flat,
                 model_ ? model_->TransitionIdToPdfArray() : columns);
}

}  // namespace cuda_decoder

}  // namespace cortado
}  // namespace kaldi
