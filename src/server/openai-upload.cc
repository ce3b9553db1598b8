#include "server/openai-upload.h"

#include <boost/interprocess/streams/bufferstream.hpp>

#include <algorithm>
#include <cmath>
#include <optional>

#include "base/number-text.h"
#include "recognizer/subtitles.h"
#include "server/client-limits.h"
#include "server/json-text.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

namespace {

constexpr const char *kJsonType = "application/json",
                     *kTextType = "text/plain; charset=utf-8";

bool IsOneOf(const std::string &value,
             std::initializer_list<std::string_view> choices) {
  return std::find(choices.begin(), choices.end(), value) != choices.end();
}

double Rounded(double seconds) { return std::round(seconds * 1e3) / 1e3; }

double MeanLogConfidence(const std::vector<RecognizedWord> &words) {
  double sum = 0;
  for (const RecognizedWord &word : words)
    sum += std::log(std::max(word.confidence, 1e-10f));
  return sum / static_cast<double>(words.size());
}

}  // namespace

Document OpenAiError(const Refusal &refusal) {
  const Refusal::Codes &codes = Refusal::kCodes[refusal.reason];
  const Json error = {{"message", refusal.what()},
                      {"type", codes.http_status < 500 ? "invalid_request_error"
                                                       : "server_error"},
                      {"param", nullptr},
                      {"code", codes.name}};
  return {kJsonType, JsonText({{"error", error}})};
}

void OpenAiUpload::TakeField(const std::string &name,
                             const std::string &value) {
  const auto require = [&](bool holds, const auto &...remedy) {
    if (!holds)
      throw Refusal(Refusal::kBadRequest, "The field ", Quoted(name), " is ",
                    Quoted(value), "; ", remedy..., ".");
  };
  if (name == "model" || value.empty()) return;
  if (name == "response_format") {
    require(IsOneOf(value, {"json", "text", "srt", "vtt", "verbose_json"}),
            "give json, text, srt, vtt or verbose_json");
    format_ = value;
  } else if (name == "timestamp_granularities") {
    require(IsOneOf(value, {"word", "segment"}), "give word or segment");
    (value == "word" ? wants_words_ : wants_segments_) = true;
  } else if (name == "keywords") {
    keywords_.push_back(value);
  } else if (name == "language") {
    require(options_.language.empty() || value == options_.language,
            "this server's model has only ", options_.language);
    language_ = value;
  } else if (name == "temperature") {
    double temperature = 0;
    require(ParseNumber(value, &temperature) && temperature == 0,
            "this recogniser does not sample, so give 0");
  } else if (name == "stream") {
    require(IsOneOf(value, {"false", "False", "0"}),
            "use the websocket for results as they come");
  } else if (name == "prompt") {
    require(false,
            "this recogniser takes no prompt, so list the words to favour in "
            "keywords[]");
  } else {
    require(name == "chunking_strategy" && value == "auto",
            "this server does not support that, so leave it out");
  }
}

FormPart OpenAiUpload::ReadForm(std::string_view content_type,
                                std::string_view body) {
  std::optional<FormPart> file;
  size_t field_bytes = 0;
  ReadFormData(content_type, body, [&](const FormPart &part) {
    if (part.name == "file") {
      if (std::exchange(file, part))
        throw Refusal(Refusal::kBadRequest, "Send one file in a request.");
      return;
    }
    field_bytes += part.name.size() + part.content.size();
    if (field_bytes > static_cast<size_t>(options_.max_message_bytes))
      throw Refusal(Refusal::kTooLarge, "The fields other than `file` pass ",
                    options_.max_message_bytes,
                    " bytes (--max-message-bytes).");
    TakeField(part.name.substr(0, part.name.find("[]")),
              std::string(part.content));
  });
  if (!file)
    throw Refusal(Refusal::kBadRequest,
                  "The form lacks the field `file`, with the audio.");
  if ((wants_words_ || wants_segments_) && format_ != "verbose_json")
    throw Refusal(
        Refusal::kBadRequest,
        "timestamp_granularities needs response_format verbose_json.");
  CheckPhraseWords("keywords", keywords_, options_.max_phrase_words);
  return *file;
}

TranscriptionJob OpenAiUpload::MakeJob(std::shared_ptr<RecognizerModel> model,
                                       std::string_view content_type,
                                       std::string_view body) {
  const FormPart file = ReadForm(content_type, body);
  RecognizerOptions options;
  for (const std::string &phrase : keywords_)
    for (const std::string &word : Split(phrase))
      options.boosts.emplace_back(word, kDefaultBoost);
  TranscriptionJob job;
  job.name = file.filename.empty() ? "file" : Quoted(file.filename);
  job.channel = kMixOfChannels;
  job.recognizer = std::make_shared<Recognizer>(std::move(model), options);
  TakeChannel(job.recognizer.get());
  job.open = [audio = file.content] {
    return std::make_unique<boost::interprocess::ibufferstream>(audio.data(),
                                                                audio.size());
  };
  job.on_read = [this, recognizer = job.recognizer.get()](double seconds) {
    seconds_ = seconds;
    if (seconds > 0)
      CheckClientRate("The sample rate", recognizer->Options().sample_rate);
    if (is_cancelled_ || seconds > options_.max_upload_seconds)
      KALDI_ERR << "The upload was cut short.";
  };
  return job;
}

std::string OpenAiUpload::VerboseJson(
    const std::vector<RecognizedSegment> &segments,
    const std::string &text) const {
  Json listed = Json::array(), words = Json::array();
  for (const RecognizedSegment &segment : segments) {
    if (segment.words.empty()) continue;
    // The constants are those of Whisper's fields, which typed clients need.
    listed.push_back({{"id", listed.size()},
                      {"start", Rounded(segment.words.front().start)},
                      {"end", Rounded(segment.words.back().end)},
                      {"text", segment.text},
                      {"avg_logprob", MeanLogConfidence(segment.words)},
                      {"seek", 0},
                      {"tokens", Json::array()},
                      {"temperature", 0.0},
                      {"compression_ratio", 1.0},
                      {"no_speech_prob", 0.0}});
    for (const RecognizedWord &word : segment.words)
      words.push_back({{"word", word.word},
                       {"start", Rounded(word.start)},
                       {"end", Rounded(word.end)}});
  }
  Json answer = {{"task", "transcribe"},
                 {"language", language_.empty() ? "unknown" : language_},
                 {"duration", Rounded(seconds_)},
                 {"text", text}};
  if (wants_words_) answer["words"] = std::move(words);
  if (wants_segments_ || !wants_words_) answer["segments"] = std::move(listed);
  return JsonText(answer);
}

Document OpenAiUpload::Answer(
    const std::vector<RecognizedSegment> &segments) const {
  if (seconds_ > options_.max_upload_seconds)
    throw Refusal(Refusal::kTooLarge, "The audio is longer than ",
                  options_.max_upload_seconds, " s (--max-upload-seconds).");
  if (!segments.back().error.empty())
    throw Refusal(Refusal::kBadRequest, segments.back().error);
  if (format_ == "srt") return {kTextType, ToSrt(segments)};
  if (format_ == "vtt") return {"text/vtt; charset=utf-8", ToWebVtt(segments)};
  const std::string text = Joined(segments).text;
  if (format_ == "text") return {kTextType, text + '\n'};
  return {kJsonType, format_ == "json" ? JsonText({{"text", text}})
                                       : VerboseJson(segments, text)};
}

}  // namespace cortado
}  // namespace kaldi
