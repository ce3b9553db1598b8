// Reads a table of audio on a thread of its own.

#pragma once

#include <atomic>
#include <future>
#include <limits>
#include <string>

#include "cudapipeline/offline-pipeline.h"

namespace kaldi {
inline namespace cortado {

struct RecordingReaderOptions {
  int32 file_limit = -1;
  int32 iterations = 1;
  // Its flags are not among those of Register().
  SegmentationOptions segmentation = {};

  void Register(OptionsItf *options);
};

class RecordingReader {
 public:
  // Starts at once, so that audio is ready when the device is.
  RecordingReader(const RecordingReaderOptions &options,
                  const std::string &rspecifier);
  ~RecordingReader() { queue_.Close(); }

  // Closed at the end of the table, with any error.
  BoundedQueue<Recording> *Queue() { return &queue_; }
  // Whether the recording at this place in the queue, from 0, repeats an
  // earlier iteration's.
  bool IsRepeat(int64 position) const { return position >= num_distinct_; }
  // Once the queue is drained.
  double TotalSeconds() const { return seconds_; }

 private:
  // False if the queue is closed.
  bool Push(Recording recording);
  void Read(const RecordingReaderOptions &options,
            const std::string &rspecifier);

  BoundedQueue<Recording> queue_;
  std::atomic<int64> num_distinct_{std::numeric_limits<int64>::max()};
  int64 num_queued_ = 0;
  double seconds_ = 0;
  std::future<void> thread_;
};

}  // namespace cortado
}  // namespace kaldi
