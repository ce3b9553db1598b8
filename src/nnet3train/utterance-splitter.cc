#include "nnet3train/utterance-splitter.h"

#include <algorithm>
#include <cstdlib>
#include <iomanip>
#include <numeric>
#include <set>

#include "base/kaldi-error.h"
#include "nnet3/component-support.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

// One of `count` choices, from the generator that Kaldi uses here. The choice
// decides which frames are left out, so totals then tend to equal Kaldi's.
size_t ChooseLikeKaldi(size_t count) {
  return count > 1 ? std::rand() % count : 0;
}

// Whole parts of `total`, in proportion to `weights`, with random rounding.
std::vector<int32> Apportion(int32 total, const std::vector<int32> &weights,
                             Rng *rng) {
  const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
  const double phase = rng->Uniform();
  std::vector<int32> parts;
  double weight_so_far = 0;
  int32 given = 0;
  for (const int32 weight : weights) {
    weight_so_far += weight;
    parts.push_back(static_cast<int32>(total * weight_so_far / sum + phase) -
                    given);
    given += parts.back();
  }
  return parts;
}

// The gap before each chunk; negative for an overlap.
std::vector<int32> Gaps(int32 length, const std::vector<int32> &sizes,
                        Rng *rng) {
  const int32 spare = length - std::accumulate(sizes.begin(), sizes.end(), 0);
  if (spare >= 0)
    return Apportion(spare, std::vector<int32>(sizes.size() + 1, 1), rng);
  std::vector<int32> room{0};
  for (size_t i = 1; i < sizes.size(); ++i)
    room.push_back(std::min(sizes[i - 1], sizes[i]));
  std::vector<int32> gaps = Apportion(-spare, room, rng);
  for (int32 &gap : gaps) gap = -gap;
  return gaps;
}

}  // namespace

void ExampleGenerationConfig::Register(OptionsItf *options) {
  options->Register("left-context", &left_context,
                    "Input frames before each chunk");
  options->Register("right-context", &right_context,
                    "Input frames after each chunk");
  options->Register(
      "left-context-initial", &left_context_initial,
      "If not negative, --left-context for an utterance's first chunk");
  options->Register(
      "right-context-final", &right_context_final,
      "If not negative, --right-context for an utterance's last chunk");
  options->Register(
      "num-frames", &num_frames,
      "Chunk sizes, such as 140,100,160: the usual one, then others that help "
      "to fit an utterance; -1 for whole utterances");
  options->Register(
      "num-frames-overlap", &num_frames_overlap,
      "Frames that neighbouring chunks of the usual size should share");
  options->Register("frame-subsampling-factor", &frame_subsampling_factor,
                    "Input frames for each output frame");
}

UtteranceSplitter::UtteranceSplitter(const ExampleGenerationConfig &config)
    : config_(config) {
  if (config.frame_subsampling_factor < 1)
    KALDI_ERR << "--frame-subsampling-factor must be at least 1.";
  CheckContext("--left-context", config.left_context);
  CheckContext("--right-context", config.right_context);
  CheckOptionalContext("--left-context-initial", config.left_context_initial);
  CheckOptionalContext("--right-context-final", config.right_context_final);
  if (config.num_frames == "-1") return;
  sizes_ = ParseIntegers(config.num_frames, ",", "--num-frames");
  if (sizes_.empty() || *std::min_element(sizes_.begin(), sizes_.end()) < 1)
    KALDI_ERR << "--num-frames must list positive sizes, or be -1.";
  if (config.num_frames_overlap < 0 || config.num_frames_overlap >= sizes_[0])
    KALDI_ERR << "--num-frames-overlap must be from 0 to below the first of "
                 "--num-frames.";
  for (int32 &size : sizes_)
    size = DivideRoundingUp(size, config.frame_subsampling_factor);
  overlap_ratio_ = static_cast<double>(config.num_frames_overlap) /
                   (sizes_[0] * config.frame_subsampling_factor);
}

double UtteranceSplitter::Span(const std::vector<int32> &sizes) const {
  double span = std::accumulate(sizes.begin(), sizes.end(), 0.0);
  for (size_t i = 1; i < sizes.size(); ++i)
    span -= overlap_ratio_ * std::min(sizes[i - 1], sizes[i]);
  return span;
}

std::vector<int32> UtteranceSplitter::ChooseSizes(int32 length) const {
  if (sizes_.empty()) return std::vector<int32>(length > 0 ? 1 : 0, length);
  std::set<std::vector<int32>> candidates;
  for (size_t i = 0; i < sizes_.size(); ++i) {
    for (size_t j = 0; j <= i; ++j) {
      std::vector<int32> others;
      for (const size_t other : {i, j}) {
        if (other > 0) others.push_back(sizes_[other]);
      }
      const auto usual = static_cast<int32>((length - Span(others)) /
                                            (sizes_[0] * (1 - overlap_ratio_)));
      for (int32 count = std::max(0, usual - 1);
           count <= std::max(0, usual + 1); ++count) {
        std::vector<int32> sizes = others;
        sizes.insert(sizes.end(), count, sizes_[0]);
        std::sort(sizes.begin(), sizes.end());
        if (!sizes.empty() && sizes.back() <= length)
          candidates.insert(std::move(sizes));
      }
    }
  }
  if (candidates.empty()) return {};
  // Leaving a frame out is twice as bad as having it twice.
  const auto cost = [&](const std::vector<int32> &sizes) {
    const double excess =
        (Span(sizes) - length) * config_.frame_subsampling_factor;
    return excess > 0 ? excess : -2 * excess;
  };
  double least = cost(*candidates.begin());
  for (const std::vector<int32> &sizes : candidates)
    least = std::min(least, cost(sizes));
  std::vector<std::vector<int32>> nearly_best;
  std::copy_if(candidates.begin(), candidates.end(),
               std::back_inserter(nearly_best),
               [&](const auto &sizes) { return cost(sizes) < least + 2; });
  std::vector<int32> sizes = nearly_best[ChooseLikeKaldi(nearly_best.size())];
  if (ChooseLikeKaldi(2) == 0) std::reverse(sizes.begin(), sizes.end());
  return sizes;
}

ChunkTimeInfo UtteranceSplitter::Chunk(int32 first, int32 size, bool is_first,
                                       bool is_last) const {
  return {first * config_.frame_subsampling_factor,
          size * config_.frame_subsampling_factor,
          is_first && config_.left_context_initial >= 0
              ? config_.left_context_initial
              : config_.left_context,
          is_last && config_.right_context_final >= 0
              ? config_.right_context_final
              : config_.right_context,
          std::vector<float>(size, 1)};
}

std::vector<ChunkTimeInfo> UtteranceSplitter::Split(int32 num_frames,
                                                    Rng *rng) const {
  const int32 factor = config_.frame_subsampling_factor;
  const int32 length = DivideRoundingUp(num_frames, factor);
  const std::vector<int32> sizes = ChooseSizes(length);
  const std::vector<int32> gaps = Gaps(length, sizes, rng);
  std::vector<ChunkTimeInfo> chunks;
  std::vector<int32> uses(length);
  int32 end = 0;
  for (size_t i = 0; i < sizes.size(); ++i) {
    const int32 first = std::clamp(end + gaps[i], 0, length - sizes[i]);
    end = first + sizes[i];
    for (int32 t = first; t < end; ++t) ++uses[t];
    chunks.push_back(Chunk(first, sizes[i], i == 0, i + 1 == sizes.size()));
  }
  for (ChunkTimeInfo &chunk : chunks) {
    int32 t = chunk.first_frame / factor;
    for (float &weight : chunk.output_weights)
      weight /= static_cast<float>(uses[t++]);
  }
  return chunks;
}

ChunkTimeInfo UtteranceSplitter::Whole(int32 num_frames) const {
  const int32 factor = config_.frame_subsampling_factor;
  if (sizes_.empty())
    return Chunk(0, DivideRoundingUp(num_frames, factor), /*is_first=*/true,
                 /*is_last=*/true);
  constexpr int32 kMostFramesChanged = 4;
  const auto change = [&](int32 size) {
    return std::abs(size * factor - num_frames);
  };
  const int32 size = *std::min_element(
      sizes_.begin(), sizes_.end(),
      [&](int32 a, int32 b) { return change(a) < change(b); });
  if (change(size) > kMostFramesChanged)
    KALDI_ERR << "It has " << num_frames
              << " frames, but the nearest of --num-frames is " << size * factor
              << "; give the utterances those lengths with Kaldi's "
                 "perturb_speed_to_allowed_lengths.py.";
  return Chunk(0, size, /*is_first=*/true, /*is_last=*/true);
}

void ChunkTally::Add(const std::vector<ChunkTimeInfo> &chunks) {
  ++(chunks.empty() ? num_failed_ : num_done_);
  num_chunks_ += static_cast<int64>(chunks.size());
  for (const ChunkTimeInfo &chunk : chunks) num_frames_ += chunk.num_frames;
}

int ChunkTally::Log() const {
  KALDI_LOG << "Split " << num_done_ << " utts into " << num_chunks_
            << " chunks; " << num_failed_ << " had errors.";
  if (num_chunks_ == 0) return 1;
  // The scripts' pattern needs the decimals.
  KALDI_LOG << "Average chunk length was " << std::fixed << std::setprecision(3)
            << static_cast<double>(num_frames_) /
                   static_cast<double>(num_chunks_)
            << " frames.";
  return 0;
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
