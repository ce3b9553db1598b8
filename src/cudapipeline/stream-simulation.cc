#include "cudapipeline/stream-simulation.h"

#include <algorithm>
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
    cuda_decoder::CudaOnlinePipelineDynamicBatcher batcher({}, pipeline_);
    // The first streams start evenly over a second; each other one as one ends.
    const size_t num_first =
        std::min<size_t>(options_.num_streams, num_streams_);
    clock_.Reset();
    for (size_t i = 0; i < num_first; ++i)
      Start(static_cast<double>(i) / static_cast<double>(num_first));
    std::vector<float> samples;
    while (!talkers_.empty()) {
      ThrowIfStopping();
      Talker talker = talkers_.top();
      talkers_.pop();
      if (options_.real_time)
        std::this_thread::sleep_for(
            std::chrono::duration<double>(talker.due - clock_.Elapsed()));
      const WaveData &wave = WaveOf(talker.id);
      const int64 first = std::exchange(talker.num_sent, NextChunkEnd(talker)),
                  count = talker.num_sent - first;
      if (wave.IsInt16()) {
        samples.assign(wave.Int16Channel(0).data + first,
                       wave.Int16Channel(0).data + first + count);
      } else {
        samples.assign(wave.Channel(0).data + first,
                       wave.Channel(0).data + first + count);
      }
      const bool is_last = talker.num_sent == wave.NumSamples();
      if (is_last)
        *talker.end = options_.real_time ? talker.due : clock_.Elapsed();
      batcher.Push(talker.id, first == 0, is_last, Span<const float>(samples));
      if (!is_last) {
        Schedule(talker);
      } else if (next_id_ < num_streams_) {
        Start(talker.due);
      }
    }
    batcher.WaitForCompletion();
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
        const ResultWriter::Finished finished = writer_->Finish(key, result);
        const std::lock_guard<std::mutex> lock(mutex_);
        if (talker.id < recordings_.size()) writer_->Write(key, finished);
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
