#include "cudafeat/batched-front-end.h"

#include <optional>

#include "cudafeat/batched-features.h"
#include "cudafeat/batched-ivectors.h"
#include "feat/feature-computer.h"

namespace kaldi {
inline namespace cortado {

struct BatchedFrontEnd::Stages {
  Stages(const OnlineNnet2FeaturePipelineInfo &pipeline, const Stream &on)
      : info(pipeline), stream(on), extractor(on, pipeline.features) {
    if (info.use_cmvn)
      cmvn.emplace(stream, info.cmvn_opts, info.global_cmvn_stats);
    if (!info.use_ivectors) return;
    // Tensor cores' rounding would change which Gaussians are selected.
    blas.emplace(stream, MatmulPrecision::kFloat32);
    constexpr IvectorTiles kGpuTiles{16384, 512};
    const IvectorTiles tiles = stream.OnGpu() ? kGpuTiles : kCpuIvectorTiles;
    posteriors.emplace(info.ivector_extractor_info, &*blas, tiles.frames);
    solver.emplace(info.ivector_extractor_info, &*blas, tiles.pieces);
  }

  // For the kinds of features that have no kernel.
  template <typename Sample>
  void ExtractOnHost(Span<const Sample> samples,
                     Span<const WaveformExtent> utterances,
                     MatrixView<float> features) const {
    int32 row = 0;
    for (const auto [first, count] : utterances) {
      std::vector<Sample> audio(count);
      stream.CopyToHost(audio.data(), samples.data + first,
                        count * sizeof(Sample));
      const Matrix<float> frames =
          ComputeFeatures(info.features, info.GetSamplingFrequency(),
                          std::vector<float>(audio.begin(), audio.end()));
      Upload(stream, frames, features.RowRange(row, frames.NumRows()));
      row += frames.NumRows();
    }
  }

  template <typename Sample>
  void Compute(Span<const Sample> samples,
               Span<const WaveformExtent> utterances,
               Span<const IvectorRequest> requests, MatrixView<float> features,
               MatrixView<float> ivectors) const {
    std::vector<int32> num_frames;
    for (const auto [first, count] : utterances) {
      KALDI_ASSERT(first >= 0 && count >= 0 &&
                   static_cast<size_t>(first + count) <= samples.size);
      num_frames.push_back(
          static_cast<int32>(info.features.framing.NumFrames(count)));
    }
    const FrameBatch batch(stream, num_frames);
    KALDI_ASSERT(features.rows >= batch.NumRows() &&
                 features.cols == info.FeatureDim());
    features.rows = batch.NumRows();

    DeviceMatrix before_cmvn;
    if (cmvn)
      before_cmvn =
          DeviceMatrix(stream, features.rows, features.cols, "front end");
    const MatrixView<float> raw = cmvn ? before_cmvn.View() : features;
    if (BatchedFeatures::Supports(info.features)) {
      extractor.Compute(samples.data, utterances, batch, raw);
    } else {
      ExtractOnHost(samples, utterances, raw);
    }
    if (cmvn) cmvn->Normalize(batch, raw, features);
    if (!solver || requests.Empty()) return;
    KALDI_ASSERT(static_cast<size_t>(ivectors.rows) >= requests.size &&
                 ivectors.cols == info.IvectorDim());
    solver->Compute(batch, posteriors->Compute(batch, raw), requests, ivectors);
  }

  const OnlineNnet2FeaturePipelineInfo &info;
  const Stream &stream;
  BatchedFeatures extractor;
  std::optional<BatchedCmvn> cmvn;
  std::optional<Blas> blas;
  std::optional<BatchedPosteriors> posteriors;
  std::optional<BatchedIvectors> solver;
};

BatchedFrontEnd::BatchedFrontEnd(const OnlineNnet2FeaturePipelineInfo &info,
                                 const Stream &stream)
    : info_(info), stages_(std::make_unique<Stages>(info, stream)) {}

BatchedFrontEnd::~BatchedFrontEnd() = default;

void BatchedFrontEnd::Compute(Span<const int16> samples,
                              Span<const WaveformExtent> utterances,
                              Span<const IvectorRequest> requests,
                              MatrixView<float> features,
                              MatrixView<float> ivectors) {
  stages_->Compute(samples, utterances, requests, features, ivectors);
}

void BatchedFrontEnd::Compute(Span<const float> samples,
                              Span<const WaveformExtent> utterances,
                              Span<const IvectorRequest> requests,
                              MatrixView<float> features,
                              MatrixView<float> ivectors) {
  stages_->Compute(samples, utterances, requests, features, ivectors);
}

}  // namespace cortado
}  // namespace kaldi
