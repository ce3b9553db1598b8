// A decoding graph for CudaDecoder: on the GPU if one is selected, and else on
// the CPU.

#pragma once

#include <optional>

#include "cudadecoder/search-graph.h"
#include "fstext/kaldi-fst-io.h"
#include "hmm/transition-model.h"

namespace kaldi {
inline namespace cortado {

using TransitionInformation = TransitionModel;

namespace cuda_decoder {

class CudaFst {
 public:
  using Arc = fst::StdArc;
  using Weight = Arc::Weight;
  using Label = Arc::Label;
  using StateId = Arc::StateId;

  // Without a model, input labels are the columns of the scores. Throws as
  // SearchGraph does.
  explicit CudaFst(const fst::Fst<Arc> &fst,
                   const TransitionInformation *trans_model = nullptr);

  uint32 NumStates() const { return num_states_; }
  StateId Start() const { return start_; }

  DeviceKind Kind() const { return stream_.Kind(); }
  const SearchGraph &Graph() const { return *graph_; }
  // Null if there was none. It must outlive the decoders that find endpoints.
  const TransitionModel *Model() const { return model_; }

 private:
  const Stream stream_;
  const TransitionModel *const model_;
  std::optional<SearchGraph> graph_;
  uint32 num_states_ = 0;
  StateId start_;
};

}  // namespace cuda_decoder

}  // namespace cortado
}  // namespace kaldi
