#include "cudapipeline/recording-reader.h"

#include <deque>

#include "util/script-file.h"
#include "util/thread-pool.h"

namespace kaldi {
inline namespace cortado {

namespace {

using internal::AnyObject;

// Of audio that waits in the queue: what many cores decode while a GPU starts.
constexpr size_t kQueuedBytes = size_t{160} << 20;
// Of an entry that is read while an earlier one is not done.
constexpr size_t kBytesAheadOfTurn = size_t{16} << 20;
constexpr size_t kEntriesForAThread = 3;

// Unwinds the reading of an entry when nothing more is wanted. It is no
// std::exception, so that tables do not take it for a fault of the entry.
struct Unwanted {};

void Push(Recording recording, BoundedQueue<Recording> *queue) {
  // Pieces count for more, since one thread gains little from a head start.
  constexpr size_t kLeastWeight = 1 << 14, kPieceFactor = 6;
  const WaveData &wave = recording.wave;
  const size_t bytes = wave.NumSamples() * wave.NumChannels() *
                       (wave.IsInt16() ? sizeof(int16) : sizeof(float));
  const size_t weight =
      kLeastWeight + bytes * (recording.piece ? kPieceFactor : 1);
  if (!queue->Push(std::move(recording), weight)) throw Unwanted();
}

}  // namespace

// One reading of the table.
class RecordingReader::Pass {
 public:
  Pass(const RecordingReaderOptions &options, bool is_repeat,
       RecordingReader *reader)
      : options_(options),
        is_repeat_(is_repeat),
        reader_(*reader),
        threads_(options.num_threads > 0 ? options.num_threads
                                         : NumUsableCores()) {}
  ~Pass() {
    is_over_ = true;
    for (const auto &entry : entries_) entry->recordings.Close();
  }

  void Read(const std::string &rspecifier) {
    Rspecifier spec = internal::TableToRead(rspecifier);
    spec.background = false;
    spec.is_script ? ReadScript(spec) : ReadArchive(spec);
  }

 private:
  struct Entry {
    BoundedQueue<Recording> recordings{kBytesAheadOfTurn};
    // Once that is closed; negative if the entry was skipped.
    double seconds = -1;
  };

  bool WantsMore() const {
    return options_.file_limit < 0 ||
           num_read_ + static_cast<int64>(entries_.size()) <
               options_.file_limit;
  }

  // Its object is the PieceCutter, which keeps the last piece until the entry
  // is known to have closed without error.
  internal::ObjectDecoder DecoderFor(
      const std::string *key,
      const std::function<void(Recording)> &take) const {
    internal::ObjectDecoder decoder = internal::DecoderOf<WaveData>();
    decoder.read = [this, key, take](std::istream &is) -> AnyObject {
      auto cutter = std::make_shared<PieceCutter>(
          options_.segmentation.enabled ? PieceOptions() : options_.pieces,
          *key,
          [frame_seconds = reader_.frame_seconds_] {
            return frame_seconds.get();
          },
          take);
      ReadWaveInBlocks(
          is, [&](WaveData block) { cutter->Accept(std::move(block)); });
      return cutter;
    };
    decoder.extract_range = [](const void * /*object*/,
                               const std::string &range) -> AnyObject {
      return std::make_shared<WaveData>(
          ObjectRange<WaveData>::Extract({}, range));
    };
    return decoder;
  }

  void ReadArchive(const Rspecifier &spec) {
    std::string key;
    const auto source = internal::EntrySource::Open(
        spec, DecoderFor(
                  &key, [this](Recording piece) { PassOn(std::move(piece)); }));
    for (AnyObject object; WantsMore() && source->Next(&key, &object);
         ++num_read_) {
      auto &cutter = *static_cast<PieceCutter *>(object.get());
      reader_.seconds_ += cutter.Seconds();
      PassOn(cutter.Finish());
    }
  }

  void ReadScript(const Rspecifier &spec) {
    internal::ScriptReader script(spec.rxfilename);
    const size_t most_entries = kEntriesForAThread * threads_.NumThreads();
    for (ScriptEntry line;;) {
      while (!entries_.empty() &&
             (entries_.size() >= most_entries || !WantsMore()))
        PassOnOldest();
      try {
        if (!WantsMore() || !script.Next(&line)) break;
      } catch (const std::exception &) {
        PassOnAll();
        throw;
      }
      Submit(spec, line);
      if (line.filename == "-") PassOnAll();  // a later entry may go on from it
    }
    PassOnAll();
  }

  void Submit(const Rspecifier &spec, const ScriptEntry &line) {
    threads_.Submit([this, spec, line,
                     entry = entries_.emplace_back(std::make_shared<Entry>())] {
      if (is_over_) return;
      const auto take = [&](Recording recording) {
        Push(std::move(recording), &entry->recordings);
      };
      try {
        internal::ScriptEntryLoader loader(spec, DecoderFor(&line.key, take));
        if (const AnyObject object = loader.Load(line)) {
          auto &cutter = *static_cast<PieceCutter *>(object.get());
          entry->seconds = cutter.Seconds();
          take(cutter.Finish());
        }
        entry->recordings.Close();
      } catch (...) {
        entry->recordings.Close(std::current_exception());
      }
    });
  }

  void PassOnOldest() {
    Entry &entry = *entries_.front();
    while (std::optional<Recording> recording = entry.recordings.Pop())
      PassOn(std::move(*recording));
    if (entry.seconds >= 0) {
      ++num_read_;
      reader_.seconds_ += entry.seconds;
    }
    entries_.pop_front();
  }

  void PassOnAll() {
    while (!entries_.empty()) PassOnOldest();
  }

  void PassOn(Recording recording) {
    recording.is_repeat = is_repeat_;
    if (!options_.segmentation.enabled)
      return Push(std::move(recording), &reader_.queue_);
    const WaveData wave = recording.wave;
    const int32 channel = ChooseChannel(wave, -1, recording.key);
    for (const SampleSegment &segment : CutIntoSegments(
             options_.segmentation, wave.NumSamples(), wave.SampFreq())) {
      recording.wave =
          wave.Segment(channel, segment.first_sample, segment.num_samples);
      recording.place = segment.place;
      Push(recording, &reader_.queue_);
    }
  }

  const RecordingReaderOptions &options_;
  const bool is_repeat_;
  RecordingReader &reader_;
  std::deque<std::shared_ptr<Entry>> entries_;
  int64 num_read_ = 0;
  std::atomic<bool> is_over_{false};
  // Last, so that its tasks end first.
  ThreadPool threads_;
};

void RecordingReaderOptions::Register(OptionsItf *options) {
  options->Register("file-limit", &file_limit,
                    "If not negative, decode only this many recordings");
  options->Register("iterations", &iterations,
                    "Decode everything this many times, for timing; results "
                    "are written once");
  options->Register("reader-threads", &num_threads,
                    "Files or commands of a script file that are read at once; "
                    "-1 for one on each core");
}

RecordingReader::RecordingReader(const RecordingReaderOptions &options,
                                 const std::string &rspecifier)
    : queue_(kQueuedBytes),
      frame_seconds_promise_(std::in_place),
      frame_seconds_(frame_seconds_promise_->get_future()) {
  if (options.iterations < 1) KALDI_ERR << "--iterations must be at least 1.";
  options.segmentation.Check();
  options.pieces.Check();
  thread_ = std::async(std::launch::async, [this, options, rspecifier] {
    try {
      for (int32 i = 0; i < options.iterations && options.file_limit != 0; ++i)
        Pass(options, i > 0, this).Read(rspecifier);
      queue_.Close();
    } catch (const Unwanted &) {
      return;
    } catch (...) {
      queue_.Close(std::current_exception());
    }
  });
}

RecordingReader::~RecordingReader() {
  queue_.Close();
  if (frame_seconds_promise_)
    frame_seconds_promise_->set_exception(std::make_exception_ptr(Unwanted()));
}

void RecordingReader::SetFrameSeconds(double seconds) {
  std::exchange(frame_seconds_promise_, {})->set_value(seconds);
}

}  // namespace cortado
}  // namespace kaldi
