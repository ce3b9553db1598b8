#include "recognizer/transcript-formats.h"

#include <cmath>
#include <nlohmann/json.hpp>
#include <string_view>

#include "base/kaldi-error.h"
#include "base/number-text.h"
#include "lat/ctm.h"
#include "recognizer/subtitles.h"

namespace kaldi {
inline namespace cortado {

namespace {

using Json = nlohmann::ordered_json;
using Segments = std::vector<RecognizedSegment>;

std::string Dump(const Json &json, Json::error_handler_t on_invalid_utf8 =
                                       Json::error_handler_t::replace) {
  return json.dump(-1, ' ', false, on_invalid_utf8);
}

// Writes as `prefix` and two digits each byte that is `reserved`, a control, or
// beyond ASCII in text that is not UTF-8.
std::string Spelled(const std::string &text, const std::string &prefix,
                    std::string_view reserved) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  const bool is_utf8 = Dump(text) == Dump(text, Json::error_handler_t::ignore);
  std::string spelled;
  for (const uint8 c : text) {
    if (c < ' ' || c == 0x7f || (c > 0x7f && !is_utf8) ||
        reserved.find(static_cast<char>(c)) != std::string_view::npos)
      spelled += prefix + kDigits[c / 16] + kDigits[c % 16];
    else
      spelled += static_cast<char>(c);
  }
  return spelled;
}

double Rounded(double value) { return std::round(value * 1000) / 1000; }

Json JsonOf(const std::vector<RecognizedWord> &words, bool with_confidences) {
  Json list = Json::array();
  for (const RecognizedWord &word : words) {
    list.push_back({{"word", word.word},
                    {"start", Rounded(word.start)},
                    {"end", Rounded(word.end)}});
    if (with_confidences) list.back()["confidence"] = Rounded(word.confidence);
  }
  return list;
}

Json JsonOf(const RecognizedSegment &segment) {
  Json json = {{"start", Rounded(segment.start)},
               {"end", Rounded(segment.end)},
               {"text", segment.text}};
  for (const Alternative &alternative : segment.alternatives)
    json["alternatives"].push_back(
        {{"text", alternative.text},
         {"score", Rounded(alternative.score)},
         {"words", JsonOf(alternative.words, false)}});
  return json;
}

std::string ToJson(const std::string &file, const Segments &segments) {
  const RecognizedSegment whole = Joined(segments);
  Json json = {{"file", file},
               {"text", whole.text},
               {"words", JsonOf(whole.words, true)},
               {"segments", Json::array()}};
  for (const RecognizedSegment &segment : segments)
    if (!segment.text.empty() || segment.alternatives.size() > 1)
      json["segments"].push_back(JsonOf(segment));
  if (!segments.back().error.empty()) json["error"] = segments.back().error;
  return Dump(json) + '\n';
}

std::string ToCtm(const std::string &file, const Segments &segments) {
  // A semicolon would start a comment.
  const std::string key = Spelled(file, "%", " %;");
  CtmFormat format;
  format.frame_shift = 1;
  format.time_digits = 3;
  std::string lines;
  for (const RecognizedWord &word : Joined(segments).words) {
    format.start_seconds = word.start;
    lines += CtmLine(format, key, {0.0f, word.end - word.start}, word.word,
                     word.confidence);
  }
  return lines;
}

constexpr TranscriptFormat kFormats[] = {
    {"text", ".txt", true,
     [](auto &, auto &segments) { return Joined(segments).text + '\n'; }},
    {"json", ".json", true, ToJson},
    {"srt", ".srt", false,
     [](auto &, auto &segments) { return ToSrt(segments); }},
    {"vtt", ".vtt", false,
     [](auto &, auto &segments) { return ToWebVtt(segments); }},
    {"ctm", ".ctm", true, ToCtm}};

}  // namespace

const TranscriptFormat &TranscriptFormat::Named(const std::string &name) {
  for (const TranscriptFormat &format : kFormats)
    if (format.name == name) return format;
  KALDI_ERR << "--format must be text, json, srt, vtt or ctm, not "
            << Quoted(name) << ".";
}

std::string Printable(const std::string &text) {
  return Spelled(text, "\\x", "");
}

}  // namespace cortado
}  // namespace kaldi
