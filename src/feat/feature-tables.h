// What the programs that work through a table of features share.

#pragma once

#include <functional>
#include <string>

#include "matrix/kaldi-matrix.h"

namespace kaldi {
inline namespace cortado {

// Throws if a value is infinite or NaN.
void CheckFeaturesAreFinite(const Matrix<float> &feats);

struct UtteranceCounts {
  int64 done = 0;
  int64 skipped = 0;

  int ExitStatus() const { return done > 0 ? 0 : 1; }
};

// Writes each utterance after `edit` has changed it, or skips it if `edit`
// returns false. Features that are not finite are an error.
UtteranceCounts EditFeatures(
    const std::string &rspecifier, const std::string &wspecifier,
    const std::function<bool(const std::string &key, Matrix<float> *feats)>
        &edit);

// Calls `visit` for the utterances in the order of a spk2utt table, and
// `start_speaker` before each speaker's first. Warns of those that have no
// features, and returns their number. Features that are not finite are an
// error.
int64 VisitFeaturesBySpeaker(
    const std::string &spk2utt_rspecifier, const std::string &feats_rspecifier,
    const std::function<void(const std::string &speaker)> &start_speaker,
    const std::function<void(const std::string &key,
                             const Matrix<float> &feats)> &visit);

}  // namespace cortado
}  // namespace kaldi
