// Results as the JSON text that Vosk's clients read.

#pragma once

#include <string>

#include "recognizer/transcript.h"

namespace kaldi {
inline namespace cortado {

// It has the form with alternatives if the segment has any.
std::string VoskResult(const RecognizedSegment &segment, bool with_words);
// With word times if `heard` has any.
std::string VoskPartialResult(const Heard &heard);

}  // namespace cortado
}  // namespace kaldi
