#include "recognizer/subtitles.h"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <sstream>

namespace kaldi {
inline namespace cortado {

namespace {

// Times are in milliseconds, and lengths in characters.
constexpr int64 kShortestPause = 500, kLongestCue = 7000;
constexpr size_t kLongestLine = 42, kMostLines = 2;

struct Cue {
  int64 start = 0, end = 0;
  std::vector<std::string> lines;
};

size_t NumCharacters(const std::string &utf8) {
  return std::count_if(utf8.begin(), utf8.end(),
                       [](char c) { return (c & 0xc0) != 0x80; });
}

// False if the word belongs in another cue.
bool Extend(const std::string &word, int64 start, int64 end, Cue *cue) {
  if (start - cue->end >= kShortestPause || end - cue->start > kLongestCue)
    return false;
  if (NumCharacters(cue->lines.back()) + NumCharacters(word) < kLongestLine)
    cue->lines.back() += " " + word;
  else if (cue->lines.size() < kMostLines)
    cue->lines.push_back(word);
  else
    return false;
  cue->end = end;
  return true;
}

std::vector<Cue> MakeCues(const std::vector<RecognizedSegment> &segments) {
  std::vector<Cue> cues;
  for (const RecognizedSegment &segment : segments) {
    const size_t num_earlier = cues.size();
    for (const RecognizedWord &word : segment.words) {
      if (word.word.empty()) continue;
      const int64 start = std::max<int64>(std::llround(1000 * word.start),
                                          cues.empty() ? 0 : cues.back().end);
      const auto end = std::clamp<int64>(std::llround(1000 * word.end),
                                         start + 1, start + kLongestCue);
      if (cues.size() == num_earlier ||
          !Extend(word.word, start, end, &cues.back()))
        cues.push_back({start, end, {word.word}});
    }
  }
  return cues;
}

std::string Timestamp(int64 milliseconds, char decimal_mark) {
  const int64 seconds = milliseconds / 1000;
  std::ostringstream text;
  text << std::setfill('0') << std::setw(2) << seconds / 3600 << ':'
       << std::setw(2) << seconds / 60 % 60 << ':' << std::setw(2)
       << seconds % 60 << decimal_mark << std::setw(3) << milliseconds % 1000;
  return text.str();
}

// Players of both formats take <unk> for a tag, and a line with --> for times.
// Many show an ampersand's entity in SRT as it is written.
std::string Escaped(const std::string &line, bool is_vtt) {
  std::string escaped;
  for (const char c : line) {
    if (c == '<')
      escaped += "&lt;";
    else if (c == '>')
      escaped += "&gt;";
    else if (c == '&' && is_vtt)
      escaped += "&amp;";
    else
      escaped += static_cast<uint8>(c) < ' ' ? '?' : c;
  }
  return escaped;
}

std::string Subtitles(const std::vector<RecognizedSegment> &segments,
                      bool is_vtt) {
  const char decimal_mark = is_vtt ? '.' : ',';
  std::string text = is_vtt ? "WEBVTT\n\n" : "";
  int64 number = 0;
  for (const Cue &cue : MakeCues(segments)) {
    if (!is_vtt) text += std::to_string(++number) + "\n";
    text += Timestamp(cue.start, decimal_mark) + " --> " +
            Timestamp(cue.end, decimal_mark) + "\n";
    for (const std::string &line : cue.lines)
      text += Escaped(line, is_vtt) + "\n";
    text += "\n";
  }
  return text;
}

}  // namespace

std::string ToSrt(const std::vector<RecognizedSegment> &segments) {
  return Subtitles(segments, false);
}

std::string ToWebVtt(const std::vector<RecognizedSegment> &segments) {
  return Subtitles(segments, true);
}

}  // namespace cortado
}  // namespace kaldi
