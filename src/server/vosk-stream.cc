#include "server/vosk-stream.h"

#include <algorithm>

#include "base/number-text.h"
#include "recognizer/vosk-results.h"
#include "server/client-limits.h"
#include "server/json-text.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

namespace {

RecognizerOptions FirstOptions(const ServerOptions &server) {
  RecognizerOptions options;
  options.sample_rate = static_cast<float>(server.sample_rate);
  options.max_alternatives = server.max_alternatives;
  return options;
}

// Vosk's server converts whatever it is sent, so clients also write numbers as
// strings, and truth as numbers.
double Number(const std::string &key, const Json &value) {
  double number = 0;
  if (value.is_number()) return value.get<double>();
  if (value.is_boolean()) return value.get<bool>();
  if (value.is_string() && ParseNumber(value.get<std::string>(), &number))
    return number;
  throw Refusal(Refusal::kBadRequest, Quoted(key),
                " must be a number, true or false.");
}

std::vector<std::string> Phrases(const Json &list, size_t most_words) {
  if (list.is_null()) return {};
  if (!list.is_array() ||
      !std::all_of(list.begin(), list.end(),
                   [](const Json &phrase) { return phrase.is_string(); }))
    throw Refusal(Refusal::kBadRequest,
                  "phrase_list must be a list of strings.");
  auto phrases = list.get<std::vector<std::string>>();
  CheckPhraseWords("phrase_list", phrases, most_words);
  return phrases;
}

std::vector<std::pair<std::string, float>> Boosts(const Json &object,
                                                  size_t most_words) {
  if (!object.is_object())
    throw Refusal(Refusal::kBadRequest,
                  R"(boosts must map words to numbers, as in {"word": 3}.)");
  std::vector<std::string> words;
  std::vector<std::pair<std::string, float>> boosts;
  for (const auto &[word, boost] : object.items())
    boosts.emplace_back(words.emplace_back(word), Number(word, boost));
  CheckPhraseWords("boosts", words, most_words);
  return boosts;
}

}  // namespace

VoskStream::Message VoskStream::Classify(std::string_view text) {
  constexpr size_t kLongestCommand = 256;
  if (text.size() > kLongestCommand) return kOtherText;
  const Json message = Json::parse(text, nullptr, false);
  const auto says = [&](const char *key) {
    return message.size() == 1 && message.contains(key) &&
           (message[key] == 1 || message[key] == true);
  };
  return says("eof") ? kEof : says("reset") ? kReset : kOtherText;
}

std::string VoskStream::ErrorMessage(const Refusal &refusal) {
  return JsonText({{"error", refusal.what()},
                   {"code", Refusal::kCodes[refusal.reason].name}});
}

VoskStream::VoskStream(const std::shared_ptr<RecognizerModel> &model,
                       const ServerOptions &options)
    : model_(*model),
      options_(options),
      recognizer_(model, FirstOptions(options)),
      shows_words_(options.shows_words) {}

void VoskStream::Open() { TakeChannel(&recognizer_); }

void VoskStream::Configure(std::string_view text) {
  const Json message = Json::parse(text, nullptr, false);
  if (message.size() != 1 || !message.contains("config") ||
      !message["config"].is_object())
    throw Refusal(Refusal::kBadRequest,
                  R"(A text message must be {"config": {...}}, {"eof": 1} or )"
                  R"({"reset": 1}; send audio in binary messages.)");
  RecognizerOptions options = recognizer_.Options();
  for (const auto &[key, value] : message["config"].items()) {
    if (key == "sample_rate") {
      const double rate = Number(key, value);
      CheckClientRate(key, rate);
      if (has_audio_ && rate != options.sample_rate)
        throw Refusal(Refusal::kBadRequest,
                      "sample_rate cannot change within a stream; send it "
                      "before the audio, or after a reset.");
      options.sample_rate = static_cast<float>(rate);
    } else if (key == "max_alternatives") {
      CheckNumAlternatives(key, Number(key, value));
      options.max_alternatives = static_cast<int32>(Number(key, value));
    } else if (key == "words") {
      shows_words_ = Number(key, value) != 0;
    } else if (key == "partial_words") {
      options.wants_partial_words = Number(key, value) != 0;
    } else if (key == "lm_weight") {
      options.lm_weight = Number(key, value);
    } else if (key == "phrase_list") {
      phrases_ = Phrases(value, options_.max_phrase_words);
    } else if (key == "boosts") {
      boosts_ = Boosts(value, options_.max_phrase_words);
    } else if (key == "model") {
      throw Refusal(Refusal::kBadRequest,
                    "A client cannot choose the model; leave `model` out, and "
                    "run one server for each model.");
    } else {
      throw Refusal(Refusal::kBadRequest, "The config has ", Quoted(key),
                    "; it takes sample_rate, words, partial_words, "
                    "max_alternatives, phrase_list, boosts and lm_weight.");
    }
  }
  options.phrases.clear();
  options.boosts = boosts_;
  SetPhrasesOrBoosts(model_, phrases_, &options);
  try {
    recognizer_.SetOptions(std::move(options));
  } catch (const KaldiFatalError &error) {
    throw Refusal(Refusal::kBadRequest, error.what());
  }
  tells_unknown_words_ = !recognizer_.UnknownWords().empty();
}

void VoskStream::QueueAudio(std::string_view pcm, Recognizer::Reply reply) {
  const std::string bytes = half_sample_ + std::string(pcm);
  std::vector<float> samples(bytes.size() / 2);
  half_sample_ = bytes.substr(2 * samples.size());
  for (size_t i = 0; i < samples.size(); ++i)
    samples[i] = static_cast<int16>(static_cast<uint8>(bytes[2 * i]) |
                                    static_cast<uint8>(bytes[2 * i + 1]) << 8);
  has_audio_ = true;
  recognizer_.Queue(std::move(samples), Ending::kNone, std::move(reply));
}

void VoskStream::QueueEnd(Recognizer::Reply reply) {
  half_sample_.clear();
  has_audio_ = false;
  recognizer_.Queue({}, Ending::kStream, std::move(reply));
}

std::string VoskStream::Answer(Heard heard) {
  if (!heard.segments.empty() && !heard.segments.back().error.empty())
    throw Refusal(Refusal::kFailed, heard.segments.back().error);
  std::string reply =
      heard.segments.empty()
          ? VoskPartialResult(heard)
          : VoskResult(Joined(std::move(heard.segments)), shows_words_);
  if (!std::exchange(tells_unknown_words_, false)) return reply;
  Json amended = Json::parse(reply);
  amended["unknown_words"] = recognizer_.UnknownWords();
  return JsonText(amended);
}

}  // namespace cortado
}  // namespace kaldi
