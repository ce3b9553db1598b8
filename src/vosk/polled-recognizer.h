// A Recognizer that behaves as Vosk's: its caller ends the segments, and asks
// for each result.

#pragma once

#include <memory>
#include <string>
#include <vector>

#include "recognizer/recognizer.h"

namespace kaldi {
inline namespace cortado {

class PolledRecognizer {
 public:
  // The result when there has been no audio since the last one.
  static constexpr const char *kNoText = R"({"text": ""})";

  PolledRecognizer(std::shared_ptr<RecognizerModel> model, float sample_rate);

  // A JSON array of phrases; an empty one for the model's own grammar.
  void SetGrammar(const std::string &json);
  void SetMaxAlternatives(int32 count);
  void SetWords(bool wanted) { wants_words_ = wanted; }
  void SetPartialWords(bool wanted);
  void SetNlsml(bool wanted) { wants_nlsml_ = wanted; }
  // Both start from the model's rules. Times are seconds.
  void SetEndpointerMode(int32 mode);
  void SetEndpointerDelays(float first_silence, float last_silence,
                           float longest_segment);

  // Whether it is at an endpoint. If it throws, more audio starts afresh.
  bool Accept(Span<const float> samples);
  // These are valid until the next of either.
  const char *PartialResult();
  const char *End(Ending ending);

 private:
  template <typename Edit>
  void EditOptions(const Edit &edit);
  template <typename Edit>
  void EditRules(const Edit &edit);
  void Feed(Span<const float> samples, Ending ending);
  std::string NoResult() const;

  const std::shared_ptr<RecognizerModel> model_;
  Recognizer recognizer_;
  bool wants_words_ = false, wants_nlsml_ = false;
  // Since the last result. It has segments only if the memory budget cut some.
  std::optional<Heard> heard_;
  std::string result_;
};

}  // namespace cortado
}  // namespace kaldi
