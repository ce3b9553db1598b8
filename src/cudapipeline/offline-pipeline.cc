#include "cudapipeline/offline-pipeline.h"

#include <deque>
#include <future>
#include <mutex>

#include "cudapipeline/recording-pieces.h"
#include "cudapipeline/streamed-recordings.h"
#include "device/pool-size.h"
#include "util/thread-pool.h"

namespace kaldi {
inline namespace cortado {

namespace {

constexpr int kGpuDecoders = 3;
// Of audio in a batch: enough utterances to give each multiprocessor one.
constexpr float kGpuBatchSeconds = 2000, kCpuBatchSeconds = 60;

// Of the raw lattices that wait for the workers: enough to keep them busy.
constexpr size_t kMostWaitingArcs = size_t{2} << 20;

OnlinePipelineConfig StreamingConfig(const OfflinePipelineOptions &options) {
  OnlinePipelineConfig config;
  config.reset_on_endpoint = options.reset_on_endpoint;
  config.compute_opts = {options.decoder.chunks,
                         options.decoder.search.acoustic_scale};
  config.decoder_opts = StreamingSearchConfig(options.decoder.search);
  config.decoder_opts.endpointing_config = options.endpoint_rules;
  config.decoder_opts.budget = options.stream_budget;
  config.CheckAndFixConfigs();
  return config;
}

// Those of each recording of a batch.
using Segments = std::vector<std::vector<SearchResult>>;
// Decodes a batch, and leaves a last part as BatchDecoder does.
using Decoder = std::function<std::function<Segments()>(Span<Recording>)>;

std::function<Segments()> AlreadyThere(Segments segments) {
  return [segments = std::move(segments)]() mutable {
    return std::move(segments);
  };
}

Segments OneEach(std::vector<SearchResult> results) {
  Segments segments;
  for (SearchResult &result : results)
    segments.emplace_back().push_back(std::move(result));
  return segments;
}

// Makes decoders that share one network, for either way to decode a batch.
class DecoderMaker {
 public:
  DecoderMaker(const ComputeDevice &device, const RecognizerModels &models,
               const BatchDecoder::GraphSource &graph,
               const OfflinePipelineOptions &options)
      : stream_(device.kind),
        models_(models),
        graph_(graph),
        options_(options) {
    if (!options.DecodesAsStreams(models)) {
      network_ = BatchDecoder::UploadAndWait(stream_, device.precision, models,
                                             options.decoder);
      return;
    }
    config_ = StreamingConfig(options);
    streams_.emplace(
        StreamDecoder::Setup{device, models, &graph(), config_,
                             StreamingScorer::UploadAndWait(
                                 stream_, device.precision, models, config_),
                             device.kind});
  }

  Decoder NewDecoder() const {
    if (streams_)
      return [decoder = std::make_shared<StreamDecoder>(*streams_)](
                 Span<Recording> batch) {
        return AlreadyThere(DecodeAsStreams(batch, decoder.get()));
      };
    auto decoder = std::make_shared<BatchDecoder>(
        stream_.Kind(), network_, models_, graph_, options_.decoder);
    if (stream_.OnGpu())
      return [decoder](Span<Recording> batch) {
        return
            [collect = decoder->Decode(batch)] { return OneEach(collect()); };
      };
    // The CPU's products for i-vectors would round differently in a batch.
    return [decoder](Span<Recording> batch) {
      Segments segments;
      for (Recording &recording : batch)
        segments.push_back(decoder->Decode({&recording, 1})());
      return AlreadyThere(std::move(segments));
    };
  }

 private:
  const Stream stream_;
  const RecognizerModels &models_;
  const BatchDecoder::GraphSource graph_;
  const OfflinePipelineOptions &options_;
  BatchDecoder::Network network_;
  OnlinePipelineConfig config_;
  std::optional<StreamDecoder::Setup> streams_;
};

class OfflinePipeline {
 public:
  OfflinePipeline(const ComputeDevice &device, const RecognizerModels &models,
                  const BatchDecoder::GraphSource &graph,
                  const OfflinePipelineOptions &options,
                  BoundedQueue<Recording> *recordings, const WorkerStep &finish)
      : device_(device),
        models_(models),
        options_(options),
        graph_(graph),
        decoder_maker_(device, models, graph, options),
        recordings_(recordings),
        finish_(finish),
        num_workers_(options.num_worker_threads > 0 ? options.num_worker_threads
                                                    : NumUsableCores()),
        num_decoders_(device.kind == DeviceKind::kGpu ? kGpuDecoders
                                                      : num_workers_),
        batches_(2 * static_cast<size_t>(num_decoders_)),
        workers_(num_workers_) {}

  void Run() {
    // Their destructors join the threads.
    std::vector<std::future<void>> decoders;
    try {
      while (static_cast<int>(decoders.size()) < num_decoders_)
        decoders.push_back(
            std::async(std::launch::async, [this] { RunDecoder(); }));
      graph_();  // a faulty one is an error even without recordings
      FinishInOrder();
    } catch (...) {
      recordings_->Close();
      batches_.Close();
      throw;
    }
  }

 private:
  using Results = std::vector<std::pair<std::string, SearchResult>>;
  struct Unwritten {
    std::future<InOrderStep> step;
    size_t num_arcs;
  };

  void FinishInOrder() {
    PieceJoiner joiner(
        models_.FrameSeconds(options_.decoder.chunks.frame_subsampling_factor),
        [this](std::string key, SearchResult result) {
          const size_t num_arcs = 1 + result.lattice.arcs.size();
          num_waiting_arcs_ += num_arcs;
          unwritten_.push_back(
              {workers_.Submit([this, key = std::move(key),
                                result = std::move(result)]() mutable {
                 return finish_(key, std::move(result));
               }),
               num_arcs});
          WriteUntil(kMostWaitingArcs);
        });
    for (;;) {
      Results results;
      try {
        std::optional<std::future<Results>> batch = batches_.Pop();
        if (!batch) break;
        results = batch->get();
      } catch (...) {
        WriteUntil(0);
        throw;
      }
      for (auto &[key, result] : results)
        joiner.Add(std::move(key), std::move(result));
    }
    WriteUntil(0);
  }

  // Takes the second steps that are ready, and waits for more while over
  // `most_arcs` are unwritten.
  void WriteUntil(size_t most_arcs) {
    while (!unwritten_.empty() &&
           (num_waiting_arcs_ > most_arcs ||
            unwritten_.front().step.wait_for(std::chrono::seconds(0)) ==
                std::future_status::ready)) {
      Unwritten oldest = std::move(unwritten_.front());
      unwritten_.pop_front();
      num_waiting_arcs_ -= oldest.num_arcs;
      oldest.step.get()();
    }
  }

  // False when there is no more to do. Batches depend on the input alone.
  bool TakeBatch(std::vector<Recording> *batch, std::promise<Results> *result) {
    const std::lock_guard<std::mutex> lock(take_mutex_);
    const float max_seconds = device_.kind == DeviceKind::kGpu
                                  ? FitToBudget(kGpuBatchSeconds, device_.kind)
                                  : kCpuBatchSeconds;
    float seconds = 0;
    std::exception_ptr
        read_error;  // reported after all that was read before it
    try {
      while (seconds < max_seconds &&
             static_cast<int32>(batch->size()) < options_.max_batch_size) {
        std::optional<Recording> recording = recordings_->Pop();
        if (!recording) break;
        seconds += recording->Seconds();
        batch->push_back(std::move(*recording));
      }
    } catch (...) {
      read_error = std::current_exception();
    }
    if (batch->empty()) {
      batches_.Close(read_error);
      return false;
    }
    // Pieces wait longest for the workers, so a decoder is only one such batch
    // ahead of them.
    const bool are_pieces = batch->front().piece && batch->back().piece;
    return batches_.Push(result->get_future(), are_pieces ? 2 : 1);
  }

  Results Labelled(const std::vector<Recording> &batch,
                   Segments segments) const {
    Results results;
    for (size_t i = 0; i < batch.size(); ++i) {
      for (SearchResult &result : segments[i]) {
        const double start = result.place.start;
        result.is_segment =
            batch[i].place || options_.reset_on_endpoint || start > 0;
        result.place = batch[i].place.value_or(SegmentPlace());
        result.place.start += start;
        result.is_repeat = batch[i].is_repeat;
        results.emplace_back(batch[i].key, std::move(result));
      }
    }
    return results;
  }

  // A decoder takes no device memory until it has work.
  void RunDecoder() {
    Decoder decoder;
    std::future<void> collecting;  // its destructor joins the thread
    for (;;) {
      std::vector<Recording> batch;
      std::promise<Results> result;
      if (!TakeBatch(&batch, &result)) return;
      std::function<Segments()> collect;
      try {
        if (!decoder) decoder = decoder_maker_.NewDecoder();
        Conform(&batch);
        collect = decoder(batch);
      } catch (...) {
        result.set_exception(std::current_exception());
        return;
      }
      if (collecting.valid()) collecting.wait();
      collecting = std::async(
          std::launch::async,
          [this, batch = std::move(batch), collect = std::move(collect),
           result = std::move(result)]() mutable {
            try {
              result.set_value(Labelled(batch, collect()));
            } catch (...) {
              result.set_exception(std::current_exception());
            }
          });
    }
  }

  // Most audio needs nothing, and then no worker is asked.
  void Conform(std::vector<Recording> *batch) {
    const FeatureSpec &features = models_.features.features;
    std::vector<Recording *> others;
    for (Recording &recording : *batch)
      if (!recording.features &&
          (recording.wave.NumChannels() != 1 ||
           recording.wave.SampFreq() != features.frame_opts.samp_freq))
        others.push_back(&recording);
    workers_.ParallelFor(others.size(), [&](size_t i) {
      ConformToFeatures(features, others[i]);
    });
  }

  const ComputeDevice device_;
  const RecognizerModels &models_;
  const OfflinePipelineOptions &options_;
  const BatchDecoder::GraphSource graph_;
  const DecoderMaker decoder_maker_;
  BoundedQueue<Recording> *const recordings_;
  const WorkerStep &finish_;
  const int num_workers_, num_decoders_;
  std::mutex take_mutex_;
  BoundedQueue<std::future<Results>> batches_;
  std::deque<Unwritten> unwritten_;
  size_t num_waiting_arcs_ = 0;
  ThreadPool workers_;
};

}  // namespace

bool OfflinePipelineOptions::DecodesAsStreams(
    const RecognizerModels &models) const {
  return reset_on_endpoint ||
         (models.features.use_ivectors &&
          models.features.silence_weighting_config.Active());
}

void OfflinePipelineOptions::RegisterStreaming(OptionsItf *options) {
  options->Register("reset-on-endpoint", &reset_on_endpoint,
                    "Decode as a stream, and start a segment at each endpoint. "
                    "A lattice's key then ends with its start in seconds");
  endpoint_rules.Register(options);
  stream_budget.Register(options);
}

void OfflinePipelineOptions::Register(OptionsItf *options) {
  decoder.Register(options);
  options->Register("max-batch-size", &max_batch_size,
                    "The most recordings that are decoded together");
  options->Register("cuda-worker-threads", &num_worker_threads,
                    "Threads that finish lattices; -1 for one on each core");
  options->RegisterIgnored("num-channels", 600);
  options->RegisterIgnored("cuda-decoder-copy-threads", 2);
  options->RegisterIgnored("gpu-feature-extract", true);
}

void RunOfflinePipeline(const ComputeDevice &device,
                        const RecognizerModels &models,
                        const BatchDecoder::GraphSource &graph,
                        const OfflinePipelineOptions &options,
                        BoundedQueue<Recording> *recordings,
                        const WorkerStep &finish) {
  if (options.max_batch_size < 1)
    KALDI_ERR << "--max-batch-size must be at least 1.";
  OfflinePipeline(device, models, graph, options, recordings, finish).Run();
}

}  // namespace cortado
}  // namespace kaldi
