#include "recognizer/transcriber.h"

#include <cstring>
#include <fstream>

#include "util/one-object.h"
#include "util/thread-pool.h"

namespace kaldi {
inline namespace cortado {

namespace {

// A job decodes each block before it reads the next, so a GPU needs many jobs.
int32 UsualNumJobs(const RecognizerModel &model) {
  constexpr int32 kOnGpu = 384;
  const OnlinePipelineConfig &config = model.Folder().config;
  return std::min(config.num_channels,
                  model.OnGpu() ? kOnGpu : config.num_worker_threads);
}

std::unique_ptr<std::istream> OpenPlainFile(const std::string &name) {
  auto file = std::make_unique<std::ifstream>(name, std::ios::binary);
  if (!*file) KALDI_ERR << "Cannot open it: " << std::strerror(errno) << ".";
  return file;
}

}  // namespace

class Transcriber::State {
 public:
  State(std::shared_ptr<RecognizerModel> model, int32 num_jobs)
      : model_(std::move(model)),
        threads_(num_jobs > 0 ? num_jobs : UsualNumJobs(*model_), SIZE_MAX) {}

  void Submit(TranscriptionJob job) {
    Count(1, 0);
    // A future keeps its task's captures, so the task lets go of them itself.
    threads_.Submit([this, job = std::move(job)]() mutable {
      try {
        const TranscriptionJob own = std::move(job);
        own.on_done(Transcribe(own));
      } catch (const std::exception &error) {
        KALDI_WARN << "Cannot deliver a transcript: " << error.what();
      }
      Count(-1, 0);
    });
  }

  void Wait() {
    std::unique_lock<std::mutex> lock(mutex_);
    fell_idle_.wait(lock, [this] { return num_unfinished_ == 0; });
  }

  double SecondsDecoded() {
    const std::lock_guard<std::mutex> lock(mutex_);
    return seconds_decoded_;
  }

 private:
  void Count(int jobs, double seconds) {
    const std::lock_guard<std::mutex> lock(mutex_);
    seconds_decoded_ += seconds;
    if ((num_unfinished_ += jobs) == 0) fell_idle_.notify_all();
  }

  std::vector<RecognizedSegment> Transcribe(const TranscriptionJob &job) {
    std::vector<RecognizedSegment> segments;
    try {
      Decode(job, &segments);
    } catch (const std::exception &error) {
      RecognizedSegment failure;
      failure.start = failure.end = segments.empty() ? 0 : segments.back().end;
      failure.is_last = true;
      failure.error = job.name + ": " + error.what();
      if (job.options.max_alternatives > 0) failure.alternatives.emplace_back();
      segments.push_back(std::move(failure));
    }
    return segments;
  }

  void Decode(const TranscriptionJob &job,
              std::vector<RecognizedSegment> *segments) {
    double seconds = 0;
    const auto report = [&] {
      if (job.on_read) job.on_read(seconds);
    };
    report();
    std::shared_ptr<const void> has_room;
    const std::shared_ptr<Recognizer> recognizer =
        job.recognizer ? job.recognizer
                       : std::make_shared<Recognizer>(model_, job.options);
    const auto feed = [&](Span<const float> samples, Ending ending) {
      for (RecognizedSegment &segment :
           recognizer->Feed(samples, ending).segments) {
        if (!segment.error.empty()) KALDI_ERR << segment.error;
        segments->push_back(std::move(segment));
      }
    };
    int32 channel = job.channel;
    const auto take = [&](const WaveData &block) {
      if (!has_room) {
        RecognizerOptions options = recognizer->Options();
        options.sample_rate = block.SampFreq();
        options.wants_partials = options.wants_partial_words = false;
        recognizer->SetOptions(std::move(options));
        if (channel != kMixOfChannels)
          channel = ChooseChannel(
              block, channel == TranscriptionJob::kFirstChannel ? -1 : channel,
              job.name);
        has_room = WaitForRoom(recognizer.get(), report);
      }
      seconds += block.Duration();
      report();
      feed(MonoSamples(block, channel), Ending::kNone);
      Count(0, block.Duration());
    };
    // Short, so that a job can be ended soon.
    constexpr int64 kBlockSamples = 1 << 15;
    const std::unique_ptr<std::istream> audio =
        job.open ? job.open() : OpenPlainFile(job.name);
    MarkAsOneObject(*audio);
    ReadWaveInBlocks(*audio, take, kBlockSamples);
    if (audio->bad()) KALDI_ERR << "Cannot read it to its end; check its disk.";
    feed({}, Ending::kStream);
  }

  // Only a job that has room is sure to give it back. Without one, the first
  // block gets the reason why there is none. The result marks such a job.
  std::shared_ptr<const void> WaitForRoom(Recognizer *recognizer,
                                          const std::function<void()> &report) {
    constexpr double kLookAgainSeconds = 0.1;
    for (bool may_come = true; !recognizer->Open(kLookAgainSeconds) && may_come;
         may_come = room_holders_.use_count() > 1)
      report();
    return room_holders_;
  }

  const std::shared_ptr<RecognizerModel> model_;
  std::mutex mutex_;
  std::condition_variable fell_idle_;
  int64 num_unfinished_ = 0;
  double seconds_decoded_ = 0;
  const std::shared_ptr<const void> room_holders_ = std::make_shared<char>();
  // Last, so that its threads end first.
  ThreadPool threads_;
};

Transcriber::Transcriber(std::shared_ptr<RecognizerModel> model, int32 num_jobs)
    : state_(std::make_unique<State>(std::move(model), num_jobs)) {}

Transcriber::~Transcriber() = default;

void Transcriber::Submit(TranscriptionJob job) {
  state_->Submit(std::move(job));
}
void Transcriber::Wait() { state_->Wait(); }
double Transcriber::SecondsDecoded() const { return state_->SecondsDecoded(); }

}  // namespace cortado
}  // namespace kaldi
