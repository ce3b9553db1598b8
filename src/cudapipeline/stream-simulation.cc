#include "cudapipeline/stream-simulation.h"

#include <algorithm>
#include <deque>
#include <iomanip>
#include <numeric>
#include <queue>
#include <thread>

#include "base/timer.h"
#include "cudapipeline/dynamic-batcher.h"
#include "cudapipeline/online-pipeline.h"
#include "util/stop-signal.h"

namespace kaldi {
inline namespace cortado {

namespace {

// In groups, which the compiler turns into vector instructions.
void ToFloats(Span<const int16> from, std::vector<float> *to) {
  constexpr size_t kGroup = 16;
  to->resize(from.size);
  float *const floats = to->data();
  size_t done = 0;
  for (; done + kGroup <= from.size; done += kGroup)
    for (size_t i = 0; i < kGroup; ++i) floats[done + i] = from[done + i];
  std::copy(from.begin() + done, from.end(), floats + done);
}

class Simulation {
 public:
  Simulation(const StreamSimulationOptions &options,
             const std::vector<Recording> &recordings, int32 iterations,
             OnlinePipeline *pipeline, ResultWriter *writer)
      : options_(options),
        recordings_(recordings),
        num_streams_(recordings.size() * iterations),
        pipeline_(*pipeline),
        writer_(writer) {}
  // The listeners point to this.
  ~Simulation() { pipeline_.WaitForResults(); }

  std::vector<double> Run() {
    DynamicBatcher batcher({}, &pipeline_);
    // The first streams start evenly over a second; each other one as one ends.
    const size_t num_first =
        std::min<size_t>(options_.num_streams, num_streams_);
    clock_.Reset();
    for (size_t i = 0; i < num_first; ++i)
      Start(static_cast<double>(i) / static_cast<double>(num_first));
    while (!talkers_.empty() || !waiting_.empty()) {
      ThrowIfStopping();
      AdmitWaiting(&batcher);
      if (talkers_.empty()) continue;
      Talker talker = talkers_.top();
      talkers_.pop();
      if (options_.real_time)
        std::this_thread::sleep_for(
            std::chrono::duration<double>(talker.due - clock_.Elapsed()));
      if (talker.num_sent > 0 ||
          (waiting_.empty() && pipeline_.Open(talker.id))) {
        Speak(std::move(talker), &batcher);
      } else if (options_.waits_for_room) {
        waiting_.push_back(std::move(talker));
      } else {
        pipeline_.Refuse(talker.id);
        if (next_id_ < num_streams_) Start(talker.due);
      }
    }
    batcher.WaitForCompletion();
    if (longest_wait_ > 0)
      KALDI_LOG << num_waited_
                << " streams waited for room before they began, for up to "
                << longest_wait_ << " s.";
    if (error_) std::rethrow_exception(error_);
    return latencies_;
  }

 private:
  struct Talker {
    StreamId id;
    double start;
    std::shared_ptr<double> end;  // when its audio did
    int64 num_sent = 0;
    double due = 0;  // when its next chunk has been spoken

    bool operator<(const Talker &other) const { return due > other.due; }
  };

  const WaveData &WaveOf(StreamId id) const {
    return recordings_[id % recordings_.size()].wave;
  }
  int64 NextChunkEnd(const Talker &talker) const {
    return std::min(talker.num_sent + pipeline_.SamplesPerChunk(),
                    WaveOf(talker.id).NumSamples());
  }

  void Schedule(Talker talker) {
    talker.due =
        talker.start + static_cast<double>(NextChunkEnd(talker)) /
                           pipeline_.Models().features.GetSamplingFrequency();
    talkers_.push(std::move(talker));
  }

  // Sends the talker's next chunk.
  void Speak(Talker talker, DynamicBatcher *batcher) {
    const WaveData &wave = WaveOf(talker.id);
    const int64 first = std::exchange(talker.num_sent, NextChunkEnd(talker));
    const int64 count = talker.num_sent - first;
    if (wave.IsInt16())
      ToFloats(wave.Int16Channel(0).Range(first, count), &samples_);
    const bool is_last = talker.num_sent == wave.NumSamples();
    if (is_last)
      *talker.end = options_.real_time ? talker.due : clock_.Elapsed();
    batcher->Push(talker.id, first == 0, is_last,
                  wave.IsInt16() ? Span<const float>(samples_)
                                 : wave.Channel(0).Range(first, count));
    if (!is_last) {
      Schedule(std::move(talker));
    } else if (next_id_ < num_streams_) {
      Start(talker.due);
    }
  }

  // Like callers on hold, they speak only once they are let in.
  void AdmitWaiting(DynamicBatcher *batcher) {
    constexpr double kPatienceSeconds = 0.05;
    while (!waiting_.empty() &&
           pipeline_.Open(waiting_.front().id,
                          talkers_.empty() ? kPatienceSeconds : 0)) {
      Talker talker = std::move(waiting_.front());
      waiting_.pop_front();
      const double wait =
          options_.real_time ? clock_.Elapsed() - talker.due : 0;
      ++num_waited_;
      longest_wait_ = std::max(longest_wait_, wait);
      talker.start += wait;
      talker.due += wait;
      Speak(std::move(talker), batcher);
    }
    // With no stream open, nothing is left to wait for.
    if (waiting_.empty() || !talkers_.empty() ||
        pipeline_.Stats().open_streams > 0)
      return;
    batcher->WaitForCompletion();
    if (pipeline_.Open(waiting_.front().id, 1)) return;
    KALDI_ERR << "There is no memory for even one stream; raise "
                 "--cuda-memory-limit, or "
                 "use a card that other programs use less.";
  }

  void Start(double time) {
    const Talker talker{next_id_++, time, std::make_shared<double>()};
    pipeline_.Listen(talker.id, [&](StreamListeners *listeners) {
      listeners->on_error = [this, id = talker.id](const std::string &error) {
        KALDI_WARN << "Cannot decode " << StreamName(id) << ", which is "
                   << recordings_[id % recordings_.size()].key << ": " << error;
      };
      // Partial results cost a trace of every chunk.
      listeners->wants_partial_hypotheses =
          options_.print_partial_hypotheses || options_.print_endpoints;
      listeners->on_hypothesis = [this, talker](const Hypothesis &hypothesis) {
        Hear(talker, hypothesis);
      };
      if (writer_)
        listeners->on_segment = [this, talker](SegmentResult &segment) {
          Write(talker, &segment);
        };
    });
    Schedule(talker);
  }

  void Hear(const Talker &talker, const Hypothesis &hypothesis) {
    if (hypothesis.has_failed) return;
    if (hypothesis.is_partial && options_.print_partial_hypotheses)
      KALDI_LOG << StreamName(talker.id) << " [partial] : " << hypothesis.text;
    if (hypothesis.at_endpoint && options_.print_endpoints)
      KALDI_LOG << StreamName(talker.id) << " [endpoint detected]";
    if (!hypothesis.is_partial && options_.print_hypotheses)
      KALDI_LOG << StreamName(talker.id) << " : " << hypothesis.text;
    if (hypothesis.is_last && !writer_) NoteLatency(talker);
  }

  void Write(const Talker &talker, SegmentResult *segment) {
    if (!segment->error.empty()) return;
    try {
      // One that is empty after an endpoint would repeat nothing but a key.
      if (segment->index == 0 ||
          segment->end_seconds > segment->start_seconds) {
        const std::string &key =
            recordings_[talker.id % recordings_.size()].key;
        SearchResult result{SearchChannel::Status::kFinished,
                            segment->reached_final,
                            std::move(segment->lattice),
                            {segment->start_seconds}};
        result.is_segment =
            pipeline_.Config().reset_on_endpoint || segment->index > 0;
        ResultWriter::Finished finished =
            writer_->Finish(key, std::move(result));
        const std::lock_guard<std::mutex> lock(mutex_);
        if (talker.id < recordings_.size())
          writer_->Write(key, std::move(finished));
      }
      if (segment->is_last) NoteLatency(talker);
    } catch (...) {
      const std::lock_guard<std::mutex> lock(mutex_);
      if (!error_) error_ = std::current_exception();
    }
  }

  void NoteLatency(const Talker &talker) {
    const double seconds = clock_.Elapsed() - *talker.end;
    const std::lock_guard<std::mutex> lock(mutex_);
    latencies_.push_back(seconds);
  }

  const StreamSimulationOptions &options_;
  const std::vector<Recording> &recordings_;
  const size_t num_streams_;
  OnlinePipeline &pipeline_;
  ResultWriter *const writer_;
  Timer clock_;
  StreamId next_id_ = 0;
  std::priority_queue<Talker> talkers_;
  std::deque<Talker> waiting_;
  int64 num_waited_ = 0;
  double longest_wait_ = 0;
  std::vector<float> samples_;
  std::mutex mutex_;
  std::vector<double> latencies_;
  std::exception_ptr error_;
};

}  // namespace

void StreamSimulationOptions::Register(OptionsItf *options) {
  options->Register("num-parallel-streaming-channels", &num_streams,
                    "Streams that are live at once");
  options->Register("print-hypotheses", &print_hypotheses,
                    "Log the words of each ended segment");
  options->Register("print-partial-hypotheses", &print_partial_hypotheses,
                    "Log the words so far after each chunk");
  options->Register("print-endpoints", &print_endpoints,
                    "Log each chunk that ends at an endpoint");
  options->Register("simulate-realtime", &real_time,
                    "Send audio no faster than it was spoken; if false, as "
                    "fast as it is taken");
  options->Register("wait-for-room", &waits_for_room,
                    "A stream that finds no free channel or no memory waits to "
                    "begin; if false, it is refused");
}

std::vector<double> SimulateStreams(const StreamSimulationOptions &options,
                                    const std::vector<Recording> &recordings,
                                    int32 iterations, OnlinePipeline *pipeline,
                                    ResultWriter *writer) {
  return Simulation(options, recordings, iterations, pipeline, writer).Run();
}

void LogLatencies(std::vector<double> seconds) {
  std::sort(seconds.begin(), seconds.end());
  const auto percentile = [&](size_t percent) {
    return seconds[seconds.size() * percent / 100];
  };
  const double mean = std::accumulate(seconds.begin(), seconds.end(), 0.0) /
                      static_cast<double>(seconds.size());
  KALDI_LOG << "Latency stats:";
  KALDI_LOG << "Latencies (s):\tAvg\t\t90%\t\t95%\t\t99%";
  KALDI_LOG << std::fixed << std::setprecision(3) << "\t\t\t" << mean << "\t\t"
            << percentile(90) << "\t\t" << percentile(95) << "\t\t"
            << percentile(99);
}

}  // namespace cortado
}  // namespace kaldi
