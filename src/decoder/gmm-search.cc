#include "decoder/gmm-search.h"

namespace kaldi {
inline namespace cortado {

FrameScores GmmScores(const GmmModel &model, MatrixView<const float> feats) {
  if (feats.rows > 0) model.CheckFeatures(feats);
  return {feats.rows, [&model, feats](int32 frame, int32 pdf) {
            return model.pdfs[pdf].LogLikelihood(feats.Row(frame));
          }};
}

void SearchWithGmms(const GmmModel &model, MatrixView<const float> feats,
                    float acoustic_scale, LatticeFasterDecoder *decoder) {
  decoder->AdvanceDecoding(feats.rows, GmmScores(model, feats).log_likelihood,
                           acoustic_scale);
}

}  // namespace cortado
}  // namespace kaldi
