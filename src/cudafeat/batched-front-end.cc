#include "cudafeat/batched-front-end.h"

#include <optional>

#include "cudafeat/batched-features.h"
#include "cudafeat/batched-ivectors.h"
#include "feat/feature-computer.h"
#include "feat/pitch.h"
#include "util/ordered-tasks.h"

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

  // For what has no kernel. `compute` takes an utterance's audio, on any
  // thread. Its frames are cut, or the last is repeated, to fit the batch.
  template <typename Sample, typename Extract>
  void ExtractOnHost(Span<const Sample> samples,
                     Span<const WaveformExtent> utterances,
                     const FrameBatch &batch, Extract compute,
                     MatrixView<float> features) const {
    std::vector<Sample> audio(samples.size);
    stream.CopyToHost(audio.data(), samples.data,
                      samples.size * sizeof(Sample));
    Matrix<float> all(features.rows, features.cols);
    ParallelFor(
        stream.OnGpu() ? NumUsableCores() : 1, utterances.size, [&](size_t u) {
          const auto first = audio.begin() + utterances[u].first_sample;
          FrameQueue frames(features.cols);
          frames.Append(compute(
              std::vector<float>(first, first + utterances[u].num_samples)));
          const FrameRows rows = batch.Utterances()[u];
          if (frames.End() > 0)
            frames.TakeChunk(0, all.View().RowRange(rows.first, rows.count));
        });
    Upload(stream, all, features);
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
    const MatrixView<float> spectral = raw.ColRange(0, info.features.dim);
    const auto compute_spectral = [&](Span<const float> audio) {
      return ComputeFeatures(info.features, info.GetSamplingFrequency(), audio);
    };
    const auto compute_pitch = [&](Span<const float> audio) {
      return ComputePitch(*info.pitch, audio);
    };
    if (BatchedFeatures::Supports(info.features)) {
      extractor.Compute(samples.data, utterances, batch, spectral);
    } else {
      ExtractOnHost(samples, utterances, batch, compute_spectral, spectral);
    }
    if (info.pitch)
      ExtractOnHost(samples, utterances, batch, compute_pitch,
                    raw.ColRange(spectral.cols, info.pitch->Dim()));
    if (cmvn) cmvn->Normalize(batch, raw, features);
    if (!solver || requests.Empty()) return;
    KALDI_ASSERT(static_cast<size_t>(ivectors.rows) >= requests.size &&
                 ivectors.cols == info.IvectorDim());
    solver->Compute(batch, posteriors->Compute(batch, spectral), requests,
                    ivectors);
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
