// The forms in which cortado-transcribe writes a recording's words.

#pragma once

#include <string>
#include <vector>

#include "recognizer/transcript.h"

namespace kaldi {
inline namespace cortado {

struct TranscriptFormat {
  // Throws unless it is text, json, srt, vtt or ctm.
  static const TranscriptFormat &Named(const std::string &name);

  const char *name, *extension;
  // Whether those of several recordings may follow each other in one file.
  bool can_be_joined;
  // A recording that failed is one segment with only an error. It keeps its
  // line in the formats that have one line for each.
  std::string (*write)(const std::string &file,
                       const std::vector<RecognizedSegment> &segments);
};

// As one line of valid UTF-8, with other bytes written as \xNN.
std::string Printable(const std::string &text);

}  // namespace cortado
}  // namespace kaldi
