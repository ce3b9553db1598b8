// Whole recordings of any length and format, many at once, in bounded memory.

#pragma once

#include <functional>
#include <iosfwd>
#include <memory>
#include <string>
#include <vector>

#include "feat/channel-mix.h"
#include "recognizer/recognizer.h"

namespace kaldi {
inline namespace cortado {

struct TranscriptionJob {
  // In place of a channel's number. It warns if there are more.
  static constexpr int32 kFirstChannel = -2;

  // For errors.
  std::string name;
  // Called on the job's thread, and may throw. If empty, `name` is a plain
  // file.
  std::function<std::unique_ptr<std::istream>()> open;
  // Its sample rate is not read.
  RecognizerOptions options;
  // If not null, it stands in for the options, and the recording ends its
  // stream. After an error it may be left open.
  std::shared_ptr<Recognizer> recognizer;
  // From 0, or kMixOfChannels, or kFirstChannel.
  int32 channel = 0;
  // May be empty. At the start, and before each block of a few seconds is
  // decoded, it gets the seconds that have been read. It may throw to end the
  // job with that error.
  std::function<void(double)> on_read;
  // Called once, on the job's thread. There is at least one
  // segment, and an error, which names the recording, is in the last.
  std::function<void(std::vector<RecognizedSegment>)> on_done;
};

// Any thread may call anything.
class Transcriber {
 public:
  // So many jobs run at once, each on a thread; -1 for as many as keep the
  // device busy.
  explicit Transcriber(std::shared_ptr<RecognizerModel> model,
                       int32 num_jobs = -1);
  // Waits for the jobs.
  ~Transcriber();

  // Never waits. Jobs start in order, and wait for the room that others hold.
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
