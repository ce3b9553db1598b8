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
  options.segmentation.Check();
  thread_ = std::async(std::launch::async, [this, options, rspecifier] {
    try {
      Read(options, rspecifier);
      queue_.Close();
    } catch (...) {
      queue_.Close(std::current_exception());
    }
  });
}

bool RecordingReader::Push(Recording recording) {
  ++num_queued_;
  const size_t weight = 1 + static_cast<size_t>(recording.wave.Duration());
  return queue_.Push(std::move(recording), weight);
}

void RecordingReader::Read(const RecordingReaderOptions &options,
                           const std::string &rspecifier) {
  for (int32 iteration = 0;
       iteration < options.iterations && options.file_limit != 0; ++iteration) {
    int64 count = 0;
    for (auto &[key, wave] : ReadTable<WaveData>(rspecifier)) {
      seconds_ += wave.Duration();
      if (options.segmentation.enabled) {
        const int32 channel = ChooseChannel(wave, -1, key);
        for (const SampleSegment &segment : CutIntoSegments(
                 options.segmentation, wave.NumSamples(), wave.SampFreq()))
          if (!Push({key,
                     wave.Segment(channel, segment.first_sample,
                                  segment.num_samples),
                     segment.place}))
            return;
      } else if (!Push({key, std::move(wave)})) {
        return;
      }
      if (++count == options.file_limit) break;
    }
    if (iteration == 0) num_distinct_ = num_queued_;
  }
}

}  // namespace cortado
}  // namespace kaldi
