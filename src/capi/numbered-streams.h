// The recognisers of one model as the C API has them: by number, with results
// that are kept until they are taken, and with calls that can be stopped.

#pragma once

#include <csignal>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "recognizer/transcriber.h"

namespace kaldi {
inline namespace cortado {

struct NumberedStream {
  // Until it ends or fails.
  std::unique_ptr<Recognizer> recognizer;
  // As in TranscriptionJob.
  int32 channel = 0;
  bool has_had_last_chunk = false;
  std::vector<std::string> unknown_words;
  std::string partial;
  std::vector<RecognizedWord> partial_words;
  std::deque<RecognizedSegment> results;

  void Keep(Heard heard);
};

class NumberedStreams {
 public:
  struct Chunk {
    uint64 stream;
    StreamInput input;
  };

  explicit NumberedStreams(std::shared_ptr<RecognizerModel> model)
      : model_(std::move(model)) {}

  const RecognizerModel &Model() const { return *model_; }
  uint64 Open(RecognizerOptions options, int32 channel);
  void Close(uint64 number) { streams_.erase(number); }
  // Throws if it is not open.
  NumberedStream &At(uint64 number);

  // As cortado_recognizer_watch().
  void Watch(const volatile std::sig_atomic_t *stop) { stop_ = stop; }
  // Scores on the device are read after `written`.
  void Feed(std::deque<Chunk> chunks, const Event *written = nullptr);
  void FeedFiles(Span<const uint64> numbers, const char *const *filenames);

 private:
  void CheckCanBeFed(Span<const uint64> numbers);
  void ThrowIfStopped() const;
  // Decodes a slice of each of the first chunks, and leaves what remains.
  void FeedRound(std::deque<Chunk> *chunks, const Event *written);

  const std::shared_ptr<RecognizerModel> model_;
  std::map<uint64, NumberedStream> streams_;
  uint64 last_number_ = 0;
  const volatile std::sig_atomic_t *stop_ = nullptr;
  std::optional<Transcriber> transcriber_;
};

}  // namespace cortado
}  // namespace kaldi
