#include "cudapipeline/offline-pipeline.h"

#include <future>
#include <mutex>

#include "cudapipeline/streamed-recordings.h"
#include "device/pool-size.h"
#include "feat/resample.h"
#include "util/thread-pool.h"

namespace kaldi {
inline namespace cortado {

namespace {

constexpr int kGpuLanes = 3;
// Of audio in a batch: enough utterances to give each multiprocessor one.
constexpr float kGpuBatchSeconds = 2000, kCpuBatchSeconds = 60;

// One of the two ways to decode a batch.
class LaneDecoder {
 public:
  LaneDecoder(const ComputeDevice &device, const RecognizerModels &models,
              const SearchGraph &graph, const OfflinePipelineOptions &options)
      : on_gpu_(device.kind == DeviceKind::kGpu) {
    const OnlineNnet2FeaturePipelineInfo &features = models.features;
    if (!options.reset_on_endpoint &&
        !(features.use_ivectors &&
          features.silence_weighting_config.Active())) {
      whole_.emplace(device.kind, device.precision, models, graph,
                     options.decoder);
      return;
    }
    OnlinePipelineConfig config;
    config.reset_on_endpoint = options.reset_on_endpoint;
    config.compute_opts = {options.decoder.chunks,
                           options.decoder.search.acoustic_scale};
    config.decoder_opts =
        cuda_decoder::CudaDecoderConfig(options.decoder.search);
    config.decoder_opts.endpointing_config = options.endpoint_rules;
    config.decoder_opts.budget = options.stream_budget;
    config.CheckAndFixConfigs();
    streamed_.emplace(device, models, graph, config);
  }

  // The segments of each recording.
  std::vector<std::vector<SearchResult>> Decode(
      const std::vector<std::string> &keys, std::vector<WaveData> waves) {
    if (streamed_) return DecodeAsStreams(keys, waves, &*streamed_);
    std::vector<std::vector<SearchResult>> results;
    // The CPU's products for i-vectors would round differently in a batch.
    for (size_t first = 0, count = on_gpu_ ? waves.size() : 1;
         first < waves.size(); first += count) {
      const Span<WaveData> part(&waves[first], count);
      for (SearchResult &result :
           whole_->Decode({std::make_move_iterator(part.begin()),
                           std::make_move_iterator(part.end())}))
        results.emplace_back().push_back(std::move(result));
    }
    return results;
  }

 private:
  const bool on_gpu_;
  std::optional<BatchDecoder> whole_;
  std::optional<StreamDecoder> streamed_;
};

class OfflinePipeline {
 public:
  OfflinePipeline(const ComputeDevice &device, const RecognizerModels &models,
                  const SearchGraph &graph,
                  const OfflinePipelineOptions &options,
                  BoundedQueue<Recording> *recordings, const WorkerStep &finish)
      : device_(device),
        models_(models),
        graph_(graph),
        options_(options),
        recordings_(recordings),
        finish_(finish),
        num_workers_(options.num_worker_threads > 0 ? options.num_worker_threads
                                                    : NumUsableCores()),
        num_lanes_(device.kind == DeviceKind::kGpu ? kGpuLanes : num_workers_),
        batches_(2 * static_cast<size_t>(num_lanes_)),
        workers_(num_workers_) {}

  void Run() {
    std::vector<std::future<void>> lanes;  // their destructors join the threads
    try {
      while (static_cast<int>(lanes.size()) < num_lanes_)
        lanes.push_back(std::async(std::launch::async, [this] { RunLane(); }));
      while (std::optional<std::future<Steps>> batch = batches_.Pop()) {
        for (std::future<InOrderStep> &step : batch->get()) step.get()();
      }
    } catch (...) {
      recordings_->Close();
      batches_.Close();
      throw;
    }
  }

 private:
  using Steps = std::vector<std::future<InOrderStep>>;

  // False when there is no more to do. Batches depend on the input alone.
  bool TakeBatch(std::vector<Recording> *batch, std::promise<Steps> *result) {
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
        seconds += recording->wave.Duration();
        batch->push_back(std::move(*recording));
      }
    } catch (...) {
      read_error = std::current_exception();
    }
    if (batch->empty()) batches_.Close(read_error);
    return !batch->empty() && batches_.Push(result->get_future());
  }

  Steps Decode(std::vector<Recording> batch, LaneDecoder *decoder) {
    workers_.ParallelFor(batch.size(), [&](size_t i) {
      ConformToFeatures(models_.features.features, &batch[i]);
    });
    std::vector<std::string> keys;
    std::vector<WaveData> waves;
    for (Recording &recording : batch) {
      keys.push_back(recording.key);
      waves.push_back(std::move(recording.wave));
    }
    std::vector<std::vector<SearchResult>> results =
        decoder->Decode(keys, std::move(waves));
    Steps steps;
    for (size_t i = 0; i < batch.size(); ++i) {
      for (SearchResult &result : results[i]) {
        const double start = result.place.start;
        result.is_segment =
            batch[i].place || options_.reset_on_endpoint || start > 0;
        result.place = batch[i].place.value_or(SegmentPlace());
        result.place.start += start;
        result.ends_input = &result == &results[i].back();
        steps.push_back(workers_.Submit(
            [this, key = keys[i], result = std::move(result)]() mutable {
              return finish_(key, std::move(result));
            }));
      }
    }
    return steps;
  }

  // A lane takes no device memory until it has work.
  void RunLane() {
    std::optional<LaneDecoder> decoder;
    for (;;) {
      std::vector<Recording> batch;
      std::promise<Steps> result;
      if (!TakeBatch(&batch, &result)) return;
      try {
        if (!decoder) decoder.emplace(device_, models_, graph_, options_);
        result.set_value(Decode(std::move(batch), &*decoder));
      } catch (...) {
        result.set_exception(std::current_exception());
        return;
      }
    }
  }

  const ComputeDevice device_;
  const RecognizerModels &models_;
  const SearchGraph &graph_;
  const OfflinePipelineOptions &options_;
  BoundedQueue<Recording> *const recordings_;
  const WorkerStep &finish_;
  const int num_workers_, num_lanes_;
  std::mutex take_mutex_;
  BoundedQueue<std::future<Steps>> batches_;
  ThreadPool workers_;
};

}  // namespace

void ConformToFeatures(const FeatureSpec &features, Recording *recording) {
  WaveData &wave = recording->wave;
  try {
    const int32 channel = ChooseChannel(wave, -1, recording->key);
    if (!features.NeedsResampling(wave.SampFreq())) return;
    const float rate = features.frame_opts.samp_freq;
    const std::vector<float> samples =
        ResampleWaveform(wave.SampFreq(), wave.Channel(channel), rate);
    wave = WaveData(
        rate, Matrix<float>(MatrixView<const float>(
                  samples.data(), 1, static_cast<int32>(samples.size()))));
  } catch (const KaldiFatalError &) {
    RethrowWithContext("Cannot decode " + recording->key);
  }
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
                        const SearchGraph &graph,
                        const OfflinePipelineOptions &options,
                        BoundedQueue<Recording> *recordings,
                        const WorkerStep &finish) {
  if (options.max_batch_size < 1)
    KALDI_ERR << "--max-batch-size must be at least 1.";
  OfflinePipeline(device, models, graph, options, recordings, finish).Run();
}

}  // namespace cortado
}  // namespace kaldi
