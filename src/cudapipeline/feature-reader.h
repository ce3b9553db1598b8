// Reads a table of features, and their i-vectors, ahead of their use and in
// bounded memory.

#pragma once

#include <functional>
#include <future>
#include <string>

#include "cudapipeline/recording.h"
#include "nnet3plan/ivector-tables.h"
#include "util/bounded-queue.h"

namespace kaldi {
inline namespace cortado {

class FeatureReader {
 public:
  // Starts at once, so that features are ready when the device is. Its thread
  // calls `on_skip` for each utterance that has no frames or no i-vector.
  FeatureReader(const std::string &rspecifier,
                const nnet3::IvectorTableOptions &ivectors,
                const nnet3::Nnet &nnet, std::function<void()> on_skip);
  ~FeatureReader() { queue_.Close(); }

  // Closed at the end of the table, with any error.
  BoundedQueue<Recording> *Queue() { return &queue_; }

 private:
  void Read(const std::string &rspecifier);

  nnet3::IvectorTables tables_;
  const int32 ivector_period_;
  const std::function<void()> on_skip_;
  BoundedQueue<Recording> queue_;
  std::future<void> thread_;
};

}  // namespace cortado
}  // namespace kaldi
