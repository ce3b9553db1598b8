// A long recording is searched in overlapping pieces, side by side, and never
// held whole. lat/lattice-seams.h explains how their lattices are joined.

#pragma once

#include <functional>
#include <optional>

#include "cudapipeline/recording.h"
#include "feat/audio-container.h"

namespace kaldi {
inline namespace cortado {

struct PieceOptions {
  // Seconds from one piece's start to the next one's; 0 for no pieces.
  double length = 0;

  void Register(OptionsItf *options);
  // Throws, naming the flag, if it makes no sense.
  void Check() const;
};

// Whether any word can come first, and any can follow another, as with an
// n-gram model. Only in such a graph can a search start in the middle of
// speech.
bool TakesWordsInAnyOrder(const FlatFst &graph);

// Cuts one recording as its audio arrives.
class PieceCutter {
 public:
  // `frame_seconds` gives the length of the decoder's frames, or 0 if it cannot
  // take pieces, and is called only for a recording that is long enough.
  // `take` gets all pieces but the last.
  PieceCutter(const PieceOptions &options, std::string key,
              std::function<double()> frame_seconds,
              std::function<void(Recording)> take);

  void Accept(WaveData block);
  // The last piece, or else the whole recording. Call it once.
  Recording Finish();
  double Seconds() const { return seconds_; }

 private:
  void Append(const WaveData &block);
  int64 NumPending() const {
    return static_cast<int64>(integers_.size() + floats_.size());
  }
  WaveData FirstPending(int64 count) const;
  // False if too little is pending.
  bool CutPiece();

  const PieceOptions options_;
  const std::string key_;
  const std::function<double()> frame_seconds_;
  const std::function<void(Recording)> take_;
  // A recording of one short block is passed on without a copy.
  std::optional<WaveData> only_block_;
  // The first channel, from the next piece's start on. One is empty.
  Int16Samples integers_;
  std::vector<float> floats_;
  float samp_freq_ = 0;
  int64 first_sample_ = 0, first_frame_ = 0;
  double seconds_ = 0;
};

// Takes the results of all recordings in order, and passes them on once each
// piece knows where it ends. The last piece before a recording broke off is
// dropped.
class PieceJoiner {
 public:
  using Take = std::function<void(std::string key, SearchResult result)>;
  PieceJoiner(double frame_seconds, Take take)
      : frame_seconds_(frame_seconds), take_(std::move(take)) {}

  void Add(std::string key, SearchResult result);

 private:
  void Join(SearchResult *earlier, SearchResult *later) const;

  const double frame_seconds_;
  const Take take_;
  std::optional<SearchResult> held_;
};

}  // namespace cortado
}  // namespace kaldi
