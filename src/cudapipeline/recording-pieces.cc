#include "cudapipeline/recording-pieces.h"

#include <algorithm>
#include <cmath>
#include <unordered_set>

namespace kaldi {
inline namespace cortado {

namespace {

// A few words for two searches to meet in, besides what each gets wrong at its
// edge.
constexpr double kOverlapSeconds = 4;

double LongestUncut(const PieceOptions &options) {
  return 1.5 * options.length + kOverlapSeconds;
}

// The arcs with words that arcs without lead to from `state`.
std::vector<const FlatArc *> NextWordArcs(const FlatFst &graph, int32 state) {
  std::vector<const FlatArc *> word_arcs;
  std::vector<bool> seen(graph.NumStates());
  seen[state] = true;
  for (std::vector<int32> open = {state}; !open.empty();) {
    const int32 from = open.back();
    open.pop_back();
    for (const FlatArc &arc : graph.Arcs(from)) {
      if (arc.olabel != 0) {
        word_arcs.push_back(&arc);
      } else if (!seen[arc.nextstate]) {
        seen[arc.nextstate] = true;
        open.push_back(arc.nextstate);
      }
    }
  }
  return word_arcs;
}

std::unordered_set<int32> WordsOf(const std::vector<const FlatArc *> &arcs) {
  std::unordered_set<int32> words;
  for (const FlatArc *arc : arcs) words.insert(arc->olabel);
  return words;
}

}  // namespace

void PieceOptions::Register(OptionsItf *options) {
  options->Register(
      "piece-length", &length,
      "A long recording is searched in pieces that start so many seconds "
      "apart, each with its own i-vector, and still has one result; 0 keeps it "
      "whole");
}

void PieceOptions::Check() const {
  constexpr double kShortest = 2 * kOverlapSeconds, kLongest = 3600;
  if (length != 0 && !(length >= kShortest && length <= kLongest))
    KALDI_ERR << "--piece-length is " << length << "; give from " << kShortest
              << " to " << kLongest << " seconds, or 0.";
}

// A few of the first words stand for all.
bool TakesWordsInAnyOrder(const FlatFst &graph) {
  const std::vector<const FlatArc *> first = NextWordArcs(graph, graph.start);
  const std::unordered_set<int32> words = WordsOf(first);
  const auto is_known = [&](const FlatArc &arc) {
    return arc.olabel == 0 || words.count(arc.olabel) > 0;
  };
  if (first.empty() ||
      !std::all_of(graph.arcs.begin(), graph.arcs.end(), is_known))
    return false;
  for (const FlatArc *arc :
       {first.front(), first[first.size() / 2], first.back()})
    if (WordsOf(NextWordArcs(graph, arc->nextstate)).size() < words.size())
      return false;
  return true;
}

PieceCutter::PieceCutter(const PieceOptions &options, std::string key,
                         std::function<double()> frame_seconds,
                         std::function<void(Recording)> take)
    : options_(options),
      key_(std::move(key)),
      frame_seconds_(std::move(frame_seconds)),
      take_(std::move(take)) {}

void PieceCutter::Append(const WaveData &block) {
  if (samp_freq_ == 0) ChooseChannel(block, -1, key_);  // warns of any others
  samp_freq_ = block.SampFreq();
  if (block.NumSamples() == 0) return;
  if (block.IsInt16()) {
    const Span<const int16> samples = block.Int16Channel(0);
    integers_.insert(integers_.end(), samples.begin(), samples.end());
  } else {
    floats_.insert(floats_.end(), block.Channel(0).begin(),
                   block.Channel(0).end());
  }
}

void PieceCutter::Accept(WaveData block) {
  seconds_ += static_cast<double>(block.NumSamples()) / block.SampFreq();
  const bool is_long = options_.length > 0 && seconds_ > LongestUncut(options_);
  if (!is_long && !only_block_ && samp_freq_ == 0) {
    only_block_ = std::move(block);
    return;
  }
  if (only_block_) Append(*std::exchange(only_block_, {}));
  Append(block);
  while (is_long && CutPiece()) continue;
  CheckNumSamples(NumPending());
}

WaveData PieceCutter::FirstPending(int64 count) const {
  if (floats_.empty())
    return {samp_freq_, Span<const int16>(integers_.data(), count)};
  return {samp_freq_, Matrix<float>(MatrixView<const float>(
                          floats_.data(), 1, static_cast<int32>(count)))};
}

// Pieces start on the frames of the whole recording, so that the frames of two
// that overlap are the same.
bool PieceCutter::CutPiece() {
  if (static_cast<double>(NumPending()) <= LongestUncut(options_) * samp_freq_)
    return false;
  const double frame_seconds = frame_seconds_();
  if (frame_seconds == 0) return false;
  const auto frames_in = [&](double seconds) {
    return static_cast<int32>(seconds / frame_seconds);
  };
  const auto samples_until = [&](int64 frame) {
    return std::llround(static_cast<double>(frame) * frame_seconds *
                        samp_freq_) -
           first_sample_;
  };
  const int32 overlap = frames_in(kOverlapSeconds);
  const int64 next_frame = first_frame_ + frames_in(options_.length);
  // With frames of seconds, nothing could be shared.
  constexpr int32 kFewestShared = 8;
  if (overlap < kFewestShared) return false;
  Recording piece{key_, FirstPending(samples_until(next_frame + overlap))};
  piece.piece = {std::exchange(first_frame_, next_frame), overlap};
  const int64 spent = samples_until(next_frame);
  first_sample_ += spent;
  if (floats_.empty()) {
    integers_.erase(integers_.begin(), integers_.begin() + spent);
  } else {
    floats_.erase(floats_.begin(), floats_.begin() + spent);
  }
  take_(std::move(piece));
  return true;
}

Recording PieceCutter::Finish() {
  Recording last{key_, only_block_ ? *only_block_ : FirstPending(NumPending())};
  if (first_frame_ > 0) last.piece = {first_frame_, 0, true};
  return last;
}

void PieceJoiner::Add(std::string key, SearchResult result) {
  std::optional<SearchResult> earlier = std::exchange(held_, {});
  if (result.piece)
    result.place.start =
        frame_seconds_ * static_cast<double>(result.piece->first_frame);
  if (result.piece && !result.piece->IsFirst()) {
    KALDI_ASSERT(earlier);
    Join(&*earlier, &result);
    take_(key, std::move(*earlier));
  }
  if (result.piece && !result.piece->is_last) {
    held_ = std::move(result);
  } else {
    take_(std::move(key), std::move(result));
  }
}

void PieceJoiner::Join(SearchResult *earlier, SearchResult *later) const {
  const auto stride = static_cast<size_t>(later->piece->first_frame -
                                          earlier->piece->first_frame);
  // A piece without seams has failed, and its recording with it.
  if (earlier->seams.size() <= stride || later->seams.empty()) return;
  const int32 frame = ChooseSeam(
      {&earlier->seams[stride], earlier->seams.size() - stride}, later->seams);
  earlier->last_state = earlier->seams[stride + frame].state;
  later->first_state = later->seams[frame].state;
  // The two may time a word a little differently.
  constexpr double kSlackSeconds = 0.25;
  earlier->place.words_until =
      later->place.start + frame_seconds_ * (frame + 1);
  later->place.words_from = earlier->place.words_until - kSlackSeconds;
}

}  // namespace cortado
}  // namespace kaldi
