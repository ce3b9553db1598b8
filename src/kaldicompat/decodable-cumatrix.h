#pragma once

#include "cudamatrix/cu-matrix.h"
#include "hmm/transition-model.h"
#include "kaldicompat/cuda-decodable-itf.h"

namespace kaldi {
inline namespace cortado {

namespace cuda_decoder {

// A matrix with a row for each frame from `frame_offset` on, and a column for
// each pdf. Both arguments must outlive it.
class DecodableCuMatrixMapped : public CudaDecodableInterface {
 public:
  DecodableCuMatrixMapped(const TransitionModel &model,
                          const CuMatrixBase<BaseFloat> &scores,
                          int32 frame_offset = 0)
      : model_(model), scores_(scores), first_frame_(frame_offset) {
    if (scores.NumRows() > 0 && scores.NumCols() != model.NumPdfs())
      KALDI_ERR << "The scores have " << scores.NumCols()
                << " columns but the model has " << model.NumPdfs()
                << " pdfs; use scores from the same model.";
  }

  BaseFloat LogLikelihood(int32 frame, int32 transition_id) override {
    return scores_(frame - first_frame_,
                   model_.TransitionIdToPdf(transition_id));
  }
  bool IsLastFrame(int32 frame) const override {
    return frame + 1 == NumFramesReady();
  }
  int32 NumFramesReady() const override {
    return first_frame_ + scores_.NumRows();
  }
  int32 NumIndices() const override { return model_.NumTransitionIds(); }
  BaseFloat *GetLogLikelihoodsCudaPointer(int32 frame) override {
    return const_cast<BaseFloat *>(scores_.RowData(frame - first_frame_));
  }

 private:
  const TransitionModel &model_;
  const CuMatrixBase<BaseFloat> &scores_;
  const int32 first_frame_;
};

}  // namespace cuda_decoder

}  // namespace cortado
}  // namespace kaldi
