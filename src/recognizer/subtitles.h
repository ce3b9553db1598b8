// Timed words as subtitles, in cues that end at pauses and are short to read.

#pragma once

#include <string>
#include <vector>

#include "recognizer/transcript.h"

namespace kaldi {
inline namespace cortado {

std::string ToSrt(const std::vector<RecognizedSegment> &segments);
std::string ToWebVtt(const std::vector<RecognizedSegment> &segments);

}  // namespace cortado
}  // namespace kaldi
