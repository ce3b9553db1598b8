// Whole recordings of any length and format, many at once, in bounded memory.

#pragma once

#include <functional>
#include <iosfwd>
#include <memory>
#include <string>
#include <vector>

#include "recognizer/recognizer.h"

namespace kaldi {
inline namespace cortado {

struct TranscriptionJob {
  static constexpr int32 kMixChannels = -1;

  // For errors.
  std::string name;
  // Called on a reading thread, and may throw. If empty, `name` is a plain
  // file.
  std::function<std::unique_ptr<std::istream>()> open;
  // Its sample rate is not read.
  RecognizerOptions options;
  // From 0.
  int32 channel = 0;
  // May be empty. It gets the seconds that have been read, before they are
  // decoded, and may throw to end the job with that error.
  std::function<void(double)> on_read;
  // Called once, on any thread, and must be quick. There is at least one
  // segment, and an error, which names the recording, is in the last.
  std::function<void(std::vector<RecognizedSegment>)> on_done;
};

// Any thread may call anything.
class Transcriber {
 public:
  // -1 for a reading thread on each core.
  explicit Transcriber(std::shared_ptr<RecognizerModel> model,
                       int32 num_readers = -1);
  // Calls Wait().
  ~Transcriber();

  // Never waits. Jobs start in order, each once the model has room for it.
  void Submit(TranscriptionJob job);
  // Until every job's on_done has returned.
  void Wait();
  // The audio of all jobs so far that has been decoded.
  double SecondsDecoded() const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace cortado
}  // namespace kaldi
