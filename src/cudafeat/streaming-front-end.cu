#include "cudafeat/streaming-front-end.h"

#include <algorithm>

#include "device/kernel.h"

namespace kaldi {
inline namespace cortado {

namespace {

constexpr const char *kOwner = "front end channels";
// Each channel keeps a window of frames.
constexpr int32 kLongestWindow = 10000;

int32 LongestWindow(const OnlineNnet2FeaturePipelineInfo &info) {
  return std::max(
      info.use_cmvn ? info.cmvn_opts.cmn_window : 0,
      info.use_ivectors ? info.ivector_extractor_info.cmvn_opts.cmn_window : 0);
}

// Consecutive frames of a ring, which repeat frame 0 and `last_frame` beyond
// those.
struct RingFrames {
  FrameRing ring;
  int64 first_frame, last_frame;
  int32 count;
};

struct Task {
  RingFrames frames;
  int32 first_row;
};

enum Direction { kFromRings, kToRings };

// The matrix has the frames of all parts, one after another. One work item for
// each element of each part.
void CopyFrames(const Stream &stream, const std::vector<RingFrames> &parts,
                Direction direction, MatrixView<float> matrix) {
  std::vector<Task> host_tasks;
  int32 num_rows = 0, most = 0;
  for (const RingFrames &part : parts) {
    host_tasks.push_back(
        {part, std::exchange(num_rows, num_rows + part.count)});
    most = std::max(most, part.count);
  }
  KALDI_ASSERT(num_rows <= matrix.rows);
  const DeviceBuffer<Task> buffer(stream, host_tasks, kOwner);
  const Task *tasks = buffer.Data();
  KALDI_FOR_EACH(
      stream, static_cast<int32>(parts.size()) * most, matrix.cols,
      (int32 item, int32 col) {
        const Task &task = tasks[item / most];
        const int32 i = item % most;
        if (i >= task.frames.count) return;
        const int64 frame = task.frames.first_frame + i,
                    last = task.frames.last_frame;
        float &in_ring = task.frames.ring(frame < 0      ? 0
                                          : frame > last ? last
                                                         : frame,
                                          col);
        float &in_matrix = matrix(task.first_row + i, col);
        (direction == kToRings ? in_ring : in_matrix) =
            direction == kToRings ? in_matrix : in_ring;
      });
}

}  // namespace

// Of a channel's memory.
struct StreamingFrontEnd::Parts {
  double *network_sums, *ivector_sums, *ivector_totals;
  FrameRing raw, for_network, for_ivectors;
};

bool StreamingFrontEnd::Supports(const OnlineNnet2FeaturePipelineInfo &info) {
  return BatchedFeatures::Supports(info.features) && !info.pitch &&
         LongestWindow(info) <= kLongestWindow &&
         (!info.use_ivectors ||
          (info.ivector_extractor_info.use_most_recent_ivector &&
           !info.silence_weighting_config.Active()));
}

StreamingFrontEnd::StreamingFrontEnd(const OnlineNnet2FeaturePipelineInfo &info,
                                     const Stream &stream,
                                     int32 most_new_frames,
                                     DeviceKind sized_for)
    : info_(info),
      stream_(stream),
      splice_context_(
          info.use_ivectors
              ? info.ivector_extractor_info.splice_opts.NumFrames() - 1
              : 0),
      normalized_rows_(most_new_frames + splice_context_ + 1),
      raw_rows_(normalized_rows_ + LongestWindow(info)),
      extractor_(stream, info.features) {
  KALDI_ASSERT(Supports(info));
  if (info.use_cmvn)
    cmvn_.emplace(stream, info.cmvn_opts, info.global_cmvn_stats);
  if (!info.use_ivectors) return;
  // Tensor cores' rounding would change which Gaussians are selected.
  blas_.emplace(stream, MatmulPrecision::kFloat32);
  // A full step of streams with the usual chunks.
  constexpr IvectorTiles kGpuTiles{8192, 128};
  const IvectorTiles tiles =
      sized_for == DeviceKind::kGpu ? kGpuTiles : kCpuIvectorTiles;
  posteriors_.emplace(info.ivector_extractor_info, &*blas_, tiles.frames);
  solver_.emplace(info.ivector_extractor_info, &*blas_, tiles.pieces);
}

void StreamingFrontEnd::Accept(Span<const float> samples, bool last,
                               Channel *channel) {
  KALDI_ASSERT(!channel->ended_);
  channel->samples_.reserve(channel->samples_.size() + samples.size);
  channel->samples_.insert(channel->samples_.end(), samples.begin(),
                           samples.end());
  channel->ended_ = last;
}

int64 StreamingFrontEnd::NumFramesReady(const Channel &channel) const {
  return info_.features.framing.NumFramesReady(
      channel.first_sample_ + static_cast<int64>(channel.samples_.size()),
      channel.ended_);
}

size_t StreamingFrontEnd::NumChannelSums() const {
  return size_t{4} * info_.FeatureDim() + (solver_ ? solver_->NumTotals() : 0);
}

size_t StreamingFrontEnd::ChannelBytes() const {
  const size_t rows = raw_rows_ + (cmvn_ ? normalized_rows_ : 0) +
                      (solver_ ? normalized_rows_ : 0);
  return NumChannelSums() * sizeof(double) +
         rows * info_.FeatureDim() * sizeof(float);
}

StreamingFrontEnd::Parts StreamingFrontEnd::PartsOf(Channel *channel) const {
  const int32 dim = info_.FeatureDim();
  const size_t num_sums = size_t{2} * dim;
  const int32 network_rows = cmvn_ ? normalized_rows_ : 0,
              ivector_rows = solver_ ? normalized_rows_ : 0;
  auto *const sums = reinterpret_cast<double *>(
      channel->memory_.Get(stream_, ChannelBytes(), kOwner));
  if (channel->num_frames_done_ == 0)
    stream_.FillBytes(sums, 0, NumChannelSums() * sizeof(double));
  auto *next = reinterpret_cast<float *>(sums + NumChannelSums());
  const auto ring = [&](int32 rows) {
    return FrameRing{
        std::exchange(next, next + static_cast<size_t>(rows) * dim), rows, dim};
  };
  const FrameRing raw = ring(raw_rows_), for_ivectors = ring(ivector_rows);
  return {sums,
          sums + num_sums,
          sums + 2 * num_sums,
          raw,
          cmvn_ ? ring(network_rows) : raw,
          for_ivectors};
}

DeviceMatrix StreamingFrontEnd::ComputeNewFrames(
    Span<const Step> steps, const std::vector<int32> &counts) {
  const Framing &framing = info_.features.framing;
  size_t most_samples = 0;
  for (const Step &step : steps) most_samples += step.channel->samples_.size();
  uploaded_.Wait();
  if (most_samples > staged_samples_.Size())
    staged_samples_.Reserve(stream_.Kind(),
                            std::max<size_t>(2 * most_samples, 1 << 20));

  std::vector<WaveformExtent> extents;
  std::vector<int64> first_frames;
  int64 num_staged = 0;
  for (size_t i = 0; i < steps.size; ++i) {
    Channel &channel = *steps[i].channel;
    std::vector<float> &samples = channel.samples_;
    const auto size = static_cast<int64>(samples.size());
    const auto place = [&](int64 sample) {
      return std::clamp<int64>(sample - channel.first_sample_, 0, size);
    };
    extents.push_back(
        {num_staged - channel.first_sample_, channel.first_sample_ + size});
    first_frames.push_back(channel.num_frames_done_);
    channel.num_frames_done_ += counts[i];
    // A mirrored part of a frame reaches no further than a frame's length.
    const int64 next = framing.FirstSample(channel.num_frames_done_);
    const int64 num_needed = place(next + 2 * int64{framing.length}),
                num_spent = place(next - framing.length);
    std::copy_n(samples.data(), num_needed,
                staged_samples_.Data() + num_staged);
    num_staged += num_needed;
    // A new vector, or each stream would keep room for a whole chunk.
    samples = std::vector<float>(samples.begin() + num_spent, samples.end());
    channel.first_sample_ += num_spent;
  }
  const DeviceBuffer<float> samples(
      stream_, staged_samples_.View().Range(0, num_staged), "audio");
  uploaded_.Record(stream_);
  const FrameBatch batch(stream_, counts);
  DeviceMatrix frames(stream_, batch.NumRows(), info_.FeatureDim(),
                      "front end");
  extractor_.Compute(samples.Data(), extents, first_frames, batch, frames);
  return frames;
}

void StreamingFrontEnd::Compute(Span<const Step> steps,
                                MatrixView<float> features,
                                MatrixView<float> ivectors) {
  std::vector<Parts> parts;
  std::vector<int32> counts;
  std::vector<RingFrames> fresh, wanted;
  std::vector<BatchedCmvn::Continuation> for_network, for_ivectors;
  for (const auto &[channel, begin, end] : steps) {
    const int64 first = channel->num_frames_done_,
                num_frames = std::min(end, NumFramesReady(*channel));
    const auto count = static_cast<int32>(num_frames - first);
    KALDI_ASSERT(num_frames > 0 && (num_frames == end || channel->ended_) &&
                 count + splice_context_ < normalized_rows_);
    const Parts &own = parts.emplace_back(PartsOf(channel));
    counts.push_back(count);
    fresh.push_back({own.raw, first, num_frames - 1, count});
    wanted.push_back({own.for_network, begin, num_frames - 1,
                      static_cast<int32>(end - begin)});
    for_network.push_back(
        {own.raw, own.for_network, own.network_sums, first, count});
    for_ivectors.push_back(
        {own.raw, own.for_ivectors, own.ivector_sums, first, count});
  }
  CopyFrames(stream_, fresh, kToRings, ComputeNewFrames(steps, counts));
  if (cmvn_) cmvn_->Continue(for_network);
  CopyFrames(stream_, wanted, kFromRings, features);
  if (!solver_) return;
  posteriors_->Cmvn().Continue(for_ivectors);
  ComputeIvectors(steps, parts, ivectors);
}

void StreamingFrontEnd::ComputeIvectors(Span<const Step> steps,
                                        const std::vector<Parts> &parts,
                                        MatrixView<float> ivectors) const {
  const SpliceOptions &splice = info_.ivector_extractor_info.splice_opts;
  std::vector<RingFrames> raw, normalized;
  std::vector<int32> heights;
  std::vector<BatchedIvectors::Continuation> updates;
  int32 num_rows = 0;
  for (size_t i = 0; i < steps.size; ++i) {
    const int64 num_frames = steps[i].channel->num_frames_done_;
    const int64 first =
        std::max<int64>(0, steps[i].begin - splice.right_context);
    const auto count = static_cast<int32>(std::max<int64>(
        0, std::min(num_frames, steps[i].end - splice.right_context) - first));
    const int32 height =
        heights.emplace_back(count > 0 ? count + splice_context_ : 0);
    raw.push_back(
        {parts[i].raw, first - splice.left_context, num_frames - 1, height});
    normalized.push_back({parts[i].for_ivectors, first - splice.left_context,
                          num_frames - 1, height});
    updates.push_back(
        {{num_rows + splice.left_context, count}, parts[i].ivector_totals});
    num_rows += height;
  }
  const FrameBatch batch(stream_, heights);
  const DeviceMatrix raw_frames(stream_, num_rows, info_.FeatureDim(),
                                "front end"),
      normalized_frames(stream_, num_rows, info_.FeatureDim(), "front end");
  CopyFrames(stream_, raw, kFromRings, raw_frames);
  CopyFrames(stream_, normalized, kFromRings, normalized_frames);
  solver_->Continue(posteriors_->Compute(batch, raw_frames, normalized_frames),
                    updates, ivectors);
}

}  // namespace cortado
}  // namespace kaldi
