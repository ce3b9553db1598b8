#include "vosk/polled-recognizer.h"

#include <nlohmann/json.hpp>

#include "base/number-text.h"
#include "recognizer/vosk-results.h"
#include "vosk/nlsml.h"

namespace kaldi {
inline namespace cortado {

namespace {

RecognizerOptions PolledOptions(float sample_rate) {
  RecognizerOptions options;
  options.sample_rate = sample_rate;
  options.reset_on_endpoint = false;
  return options;
}

std::vector<std::string> ParsePhrases(const std::string &json) {
  try {
    return nlohmann::json::parse(json);
  } catch (...) {
    RethrowWithContext("The grammar must be a JSON array of strings");
  }
}

}  // namespace

PolledRecognizer::PolledRecognizer(std::shared_ptr<RecognizerModel> model,
                                   float sample_rate)
    : model_(std::move(model)),
      recognizer_(model_, PolledOptions(sample_rate)) {}

template <typename Edit>
void PolledRecognizer::EditOptions(const Edit &edit) {
  RecognizerOptions options = recognizer_.Options();
  edit(&options);
  recognizer_.SetOptions(std::move(options));
}

template <typename Edit>
void PolledRecognizer::EditRules(const Edit &edit) {
  EditOptions([&](RecognizerOptions *options) {
    edit(&options->endpoint_rules.emplace(
        model_->Folder().config.decoder_opts.endpointing_config));
  });
}

void PolledRecognizer::SetGrammar(const std::string &json) {
  EditOptions([&](RecognizerOptions *options) {
    options->boosts.clear();
    SetPhrasesOrBoosts(*model_, ParsePhrases(json), options);
  });
  if (!recognizer_.Options().boosts.empty())
    KALDI_WARN << "The model has a static graph, so the grammar only favours "
                  "its words; to allow no others, use a lookahead graph.";
  for (const std::string &word : recognizer_.UnknownWords())
    KALDI_WARN << "The model lacks the grammar's word " << word
               << ", so it is left out.";
}

void PolledRecognizer::SetMaxAlternatives(int32 count) {
  EditOptions(
      [&](RecognizerOptions *options) { options->max_alternatives = count; });
}

void PolledRecognizer::SetPartialWords(bool wanted) {
  EditOptions([&](RecognizerOptions *options) {
    options->wants_partial_words = wanted;
  });
}

void PolledRecognizer::SetEndpointerMode(int32 mode) {
  constexpr float kSilenceScales[] = {1, 0.75f, 1.5f, 4};
  if (static_cast<size_t>(mode) >= std::size(kSilenceScales))
    KALDI_ERR << "There is no mode " << mode << "; give from 0 to 3.";
  EditRules([&](OnlineEndpointConfig *rules) {
    for (auto *rule : {&rules->rule2, &rules->rule3, &rules->rule4})
      rule->min_trailing_silence *= kSilenceScales[mode];
  });
}

void PolledRecognizer::SetEndpointerDelays(float first_silence,
                                           float last_silence,
                                           float longest_segment) {
  if (!(first_silence >= 0 && last_silence >= 0 && longest_segment >= 0))
    KALDI_ERR << "Give the delays in seconds, none of them below 0.";
  EditRules([&](OnlineEndpointConfig *rules) {
    rules->rule1.min_trailing_silence = first_silence;
    rules->rule2.min_trailing_silence = last_silence;
    rules->rule3.min_trailing_silence = last_silence + 0.5f;
    rules->rule4.min_trailing_silence = last_silence + 1;
    rules->rule5.min_utterance_length = longest_segment;
  });
}

void PolledRecognizer::Feed(Span<const float> samples, Ending ending) {
  Heard heard = recognizer_.Feed(samples, ending);
  if (!heard.segments.empty() && !heard.segments.back().error.empty()) {
    heard_.reset();
    if (ending != Ending::kStream) recognizer_.Feed({}, Ending::kStream);
    KALDI_ERR << heard.segments.back().error;
  }
  if (heard_)
    heard.segments.insert(heard.segments.begin(),
                          std::make_move_iterator(heard_->segments.begin()),
                          std::make_move_iterator(heard_->segments.end()));
  heard_ = std::move(heard);
}

bool PolledRecognizer::Accept(Span<const float> samples) {
  Feed(samples, Ending::kNone);
  return heard_->at_endpoint;
}

std::string PolledRecognizer::NoResult() const {
  if (recognizer_.Options().max_alternatives == 0) return kNoText;
  return wants_nlsml_
             ? Nlsml({})
             : R"({"alternatives" : [{"text": "", "confidence" : 1.0}] })";
}

const char *PolledRecognizer::PartialResult() {
  if (!heard_) return (result_ = NoResult()).c_str();
  std::vector<RecognizedSegment> parts = heard_->segments;
  RecognizedSegment &latest = parts.emplace_back();
  latest.text = heard_->partial;
  latest.words = heard_->partial_words;
  RecognizedSegment all = Joined(std::move(parts));
  if (!recognizer_.Options().wants_partial_words) all.words.clear();
  result_ = VoskPartialResult({{}, std::move(all.text), std::move(all.words)});
  return result_.c_str();
}

const char *PolledRecognizer::End(Ending ending) {
  result_ = NoResult();
  if (!heard_) return result_.c_str();
  Feed({}, ending);
  const RecognizedSegment all = Joined(std::exchange(heard_, {})->segments);
  if (all.end > all.start)
    result_ = wants_nlsml_ && !all.alternatives.empty()
                  ? Nlsml(all.alternatives)
                  : VoskResult(all, wants_words_);
  return result_.c_str();
}

}  // namespace cortado
}  // namespace kaldi
