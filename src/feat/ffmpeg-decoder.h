#pragma once

#include "feat/audio-container.h"

namespace kaldi {
inline namespace cortado {

// Whether it starts as MP4 (M4A, MOV) or Matroska (WebM) does.
bool NeedsFfmpeg(const EncodedAudio &file);

// Decodes such a file's main audio track to floats, without the delay that the
// file states for its encoder. FFmpeg sees only these bytes. Throws if it is
// not installed, or the file is damaged or cut short.
void DecodeWithFfmpeg(const EncodedAudio &file, const AudioSink &sink);

}  // namespace cortado
}  // namespace kaldi
