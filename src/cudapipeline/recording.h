// What offline decoding takes and gives.

#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cudadecoder/batched-search.h"
#include "cudapipeline/segmentation.h"
#include "feat/feature-spec.h"
#include "feat/wave-reader.h"
#include "lat/lattice-seams.h"

namespace kaldi {
inline namespace cortado {

// Where a piece of a long recording lies, in the decoder's frames. Unlike
// segments, pieces are joined again, and their recording has one result.
struct PiecePlace {
  int64 first_frame = 0;
  // That the next piece also has.
  int32 overlap = 0;
  bool is_last = false;

  bool IsFirst() const { return first_frame == 0; }
};

// A network's inputs for one utterance, computed beforehand.
struct GivenFeatures {
  Matrix<float> frames;
  // A row for each `ivector_period` frames, the last also for all later ones.
  Matrix<float> ivectors;
  int32 ivector_period = 1;
};

struct Recording {
  std::string key;
  WaveData wave;
  // At most one, if it is part of a longer recording.
  std::optional<SegmentPlace> place = {};
  std::optional<PiecePlace> piece = {};
  // It is decoded again only for timing.
  bool is_repeat = false;
  // In place of the audio, for all recordings of a pipeline or for none.
  std::optional<GivenFeatures> features = {};

  // Given features are taken to be 10 ms apart.
  float Seconds() const {
    return features ? 0.01f * static_cast<float>(features->frames.NumRows())
                    : wave.Duration();
  }
};

// Leaves the first channel at the features' rate. Throws, naming the recording,
// if they forbid resampling.
void ConformToFeatures(const FeatureSpec &features, Recording *recording);

struct SearchResult {
  SearchChannel::Status status = SearchChannel::Status::kNoPath;
  bool reached_final = false;
  RawLattice lattice;
  SegmentPlace place = {};
  // If so, its key gains its start.
  bool is_segment = false;
  // If not empty, why there is no lattice.
  std::string error = {};
  bool is_repeat = false;

  std::optional<PiecePlace> piece = {};
  // Of a piece: where its lattice can be cut, and the states between which it
  // is the recording's. kNoState stands for its own start or end.
  std::vector<Seam> seams = {};
  int32 first_state = kNoState, last_state = kNoState;
};

}  // namespace cortado
}  // namespace kaldi
