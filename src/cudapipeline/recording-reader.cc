#include "cudapipeline/recording-reader.h"

#include "util/kaldi-table.h"

namespace kaldi {
inline namespace cortado {

namespace {

// Of audio that waits in the queue; 130 MB at 16 kHz.
constexpr size_t kQueuedSeconds = 4000;

}  // namespace

void RecordingReaderOptions::Register(OptionsItf *options) {
  options->Register("file-limit", &file_limit,
                    "If not negative, decode only this many recordings");
  options->Register("iterations", &iterations,
                    "Decode everything this many times, for timing; results "
                    "are written once");
}

RecordingReader::RecordingReader(const RecordingReaderOptions &options,
                                 const std::string &rspecifier)
    : queue_(kQueuedSeconds) {
  if (options.iterations < 1) KALDI_ERR << "--iterations must be at least 1.";
  thread_ = std::async(std::launch::async, [this, options, rspecifier] {
    try {
      Read(options, rspecifier);
      queue_.Close();
    } catch (...) {
      queue_.Close(std::current_exception());
    }
  });
}

void RecordingReader::Read(const RecordingReaderOptions &options,
                           const std::string &rspecifier) {
  for (int32 iteration = 0;
       iteration < options.iterations && options.file_limit != 0; ++iteration) {
    int64 count = 0;
    for (auto &[key, wave] : ReadTable<WaveData>(rspecifier)) {
      const float seconds = wave.Duration();
      seconds_ += seconds;
      if (!queue_.Push({key, std::move(wave)},
                       1 + static_cast<size_t>(seconds)))
        return;
      if (++count == options.file_limit) break;
    }
    if (iteration == 0) num_distinct_ = count;
  }
}

}  // namespace cortado
}  // namespace kaldi
