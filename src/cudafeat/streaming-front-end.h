// A network's inputs for many streams at once, piece by piece, on the CPU or
// the GPU. A stream's results depend neither on the others nor on how its audio
// is divided, and its memory is fixed.

#pragma once

#include <optional>
#include <vector>

#include "cudafeat/batched-features.h"
#include "cudafeat/batched-ivectors.h"
#include "device/channel-block.h"
#include "ivector/online-feature-config.h"

namespace kaldi {
inline namespace cortado {

// One thread at a time.
class StreamingFrontEnd {
 public:
  // It may pass between front ends that have the same device and settings, and
  // must not outlive the first.
  class Channel {
   public:
    Channel() = default;
    // With ChannelBytes() that the caller keeps for it.
    explicit Channel(char *memory) : memory_(memory) {}

   private:
    friend class StreamingFrontEnd;
    std::vector<float> samples_;  // those that later frames may need
    int64 first_sample_ = 0;
    bool ended_ = false;
    int64 num_frames_done_ = 0;
    ChannelBlock memory_;
  };
  // Frames `begin` to `end - 1`, of which those outside the audio repeat its
  // edges. A channel's steps follow one another from a `begin` of 0 or less.
  // Unless its audio has ended, `end` frames must be ready.
  struct Step {
    Channel *channel;
    int64 begin, end;
  };

  // Other set-ups need FeatureComputer and OnlineIvectorEstimator.
  static bool Supports(const OnlineNnet2FeaturePipelineInfo &info);

  // `info` and `stream` must outlive this object. No step's `end` is more than
  // `most_new_frames` beyond the last one's, or beyond 0. The tiles are sized
  // for a device of the kind `sized_for`.
  StreamingFrontEnd(const OnlineNnet2FeaturePipelineInfo &info,
                    const Stream &stream, int32 most_new_frames,
                    DeviceKind sized_for);

  size_t ChannelBytes() const;

  // The samples are at the features' rate, and on the host.
  static void Accept(Span<const float> samples, bool last, Channel *channel);
  int64 NumFramesReady(const Channel &channel) const;

  // Queues the work. `features` gets the steps' frames one after another, and
  // `ivectors` a row for each step: that of all frames whose spliced context
  // lies before its `end`.
  void Compute(Span<const Step> steps, MatrixView<float> features,
               MatrixView<float> ivectors);

 private:
  struct Parts;
  size_t NumChannelSums() const;
  Parts PartsOf(Channel *channel) const;
  // Returns the new frames of each step, one after another.
  DeviceMatrix ComputeNewFrames(Span<const Step> steps,
                                const std::vector<int32> &counts);
  void ComputeIvectors(Span<const Step> steps, const std::vector<Parts> &parts,
                       MatrixView<float> ivectors) const;

  const OnlineNnet2FeaturePipelineInfo &info_;
  const Stream &stream_;
  const int32 splice_context_;
  // Rows of the rings of frames, before and after normalisation.
  const int32 normalized_rows_, raw_rows_;
  BatchedFeatures extractor_;
  std::optional<BatchedCmvn> cmvn_;
  std::optional<Blas> blas_;
  std::optional<BatchedPosteriors> posteriors_;
  std::optional<BatchedIvectors> solver_;
  PinnedBuffer<float> staged_samples_;
  Event uploaded_;
};

}  // namespace cortado
}  // namespace kaldi
