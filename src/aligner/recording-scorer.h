// A network's scores for a recording of any length, a few seconds at a time.

#pragma once

#include <functional>
#include <iosfwd>

#include "nnet3plan/nnet-forward.h"
#include "online2/recognizer-models.h"

namespace kaldi {
inline namespace cortado {

// `take` gets a row for each further frame. The i-vector follows changes of
// speaker. Returns the recording's length in seconds.
double ScoreRecording(const Stream &stream, const RecognizerModels &models,
                      const nnet3::NnetForwardOptions &options,
                      std::istream &audio, int32 channel,
                      const std::function<void(MatrixView<const float>)> &take);

}  // namespace cortado
}  // namespace kaldi
