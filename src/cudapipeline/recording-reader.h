// Reads a table of audio ahead of its use, in bounded memory. The entries of a
// script file are read and decoded on many threads, and still come in order.

#pragma once

#include <future>
#include <string>

#include "cudapipeline/recording-pieces.h"
#include "util/bounded-queue.h"

namespace kaldi {
inline namespace cortado {

struct RecordingReaderOptions {
  int32 file_limit = -1;
  int32 iterations = 1;
  int32 num_threads = -1;
  // Their flags are not among those of Register().
  SegmentationOptions segmentation = {};
  PieceOptions pieces = {};

  void Register(OptionsItf *options);
};

class RecordingReader {
 public:
  // Starts at once, so that audio is ready when the device is.
  RecordingReader(const RecordingReaderOptions &options,
                  const std::string &rspecifier);
  ~RecordingReader();

  // Long recordings wait for this: the length of the decoder's frames, or 0 if
  // it cannot take pieces. Call it once, if the options ask for pieces.
  void SetFrameSeconds(double seconds);

  // Closed at the end of the table, with any error. The pieces of a recording
  // that turns out to be faulty end without a last one.
  BoundedQueue<Recording> *Queue() { return &queue_; }
  // Once the queue is drained.
  double TotalSeconds() const { return seconds_; }

 private:
  class Pass;

  BoundedQueue<Recording> queue_;
  std::optional<std::promise<double>> frame_seconds_promise_;
  const std::shared_future<double> frame_seconds_;
  double seconds_ = 0;
  std::future<void> thread_;
};

}  // namespace cortado
}  // namespace kaldi
