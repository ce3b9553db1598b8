// Vosk's websocket protocol, apart from its transport.

#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "recognizer/recognizer.h"
#include "server/refusal.h"
#include "server/server-options.h"

namespace kaldi {
inline namespace cortado {

// One thread at a time. What a client does wrong throws a Refusal.
class VoskStream {
 public:
  enum Message { kEof, kReset, kOtherText };
  // Quick, whatever the text.
  static Message Classify(std::string_view text);
  static std::string ErrorMessage(const Refusal &refusal);

  // `options` must outlive this object.
  VoskStream(const std::shared_ptr<RecognizerModel> &model,
             const ServerOptions &options);

  // Takes a channel, unless it has one, or refuses.
  void Open();
  // Takes any other text. A phrase list makes it slow.
  void Configure(std::string_view text);

  // Takes 16-bit little-endian samples, cut anywhere.
  void QueueAudio(std::string_view pcm, Recognizer::Reply reply);
  void QueueEnd(Recognizer::Reply reply);
  // The client's one message for a reply of those two.
  std::string Answer(Heard heard);

  double SampleRate() const { return recognizer_.Options().sample_rate; }
  // Whether there has been audio since the last end.
  bool HasAudio() const { return has_audio_; }

 private:
  const RecognizerModel &model_;
  const ServerOptions &options_;
  Recognizer recognizer_;
  bool shows_words_, has_audio_ = false, tells_unknown_words_ = false;
  // As the client gave them; a model may take the first as more of the second.
  std::vector<std::string> phrases_;
  std::vector<std::pair<std::string, float>> boosts_;
  // The byte that the last message left over, if any.
  std::string half_sample_;
};

}  // namespace cortado
}  // namespace kaldi
