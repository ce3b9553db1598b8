// A random recogniser with every stage, small enough to decode minutes of audio
// in a test.

#pragma once

#include "fstext/flat-fst.h"
#include "online2/recognizer-models.h"

namespace kaldi {
inline namespace cortado {

constexpr float kSmallSampleRate = 2000;

// MFCCs of short frames, with i-vectors.
OnlineNnet2FeaturePipelineInfo SmallFeatures();
// A chain model of 6 phones for such features. It has a recurrence.
RecognizerModels SmallModels(
    OnlineNnet2FeaturePipelineInfo features = SmallFeatures());
// Any run of phones. Phone 1 is silence, and each other phone p is word p.
FlatFst PhoneLoop();

}  // namespace cortado
}  // namespace kaldi
