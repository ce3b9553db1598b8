#include "cudapipeline/offline-pipeline.h"

#include <future>
#include <mutex>

#include "device/pool-size.h"
#include "feat/resample.h"
#include "util/thread-pool.h"

namespace kaldi {
inline namespace cortado {

namespace {

constexpr int kGpuLanes = 3;
// Of audio in a batch: enough utterances to give each multiprocessor one.
constexpr float kGpuBatchSeconds = 2000, kCpuBatchSeconds = 60;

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

  void ConformToFeatures(Recording *recording) const {
    WaveData &wave = recording->wave;
    try {
      const int32 channel = ChooseChannel(wave, -1, recording->key);
      if (models_.features.features.NeedsResampling(wave.SampFreq())) {
        const float rate = models_.features.GetSamplingFrequency();
        const std::vector<float> samples =
            ResampleWaveform(wave.SampFreq(), wave.Channel(channel), rate);
        wave = WaveData(
            rate, Matrix<float>(MatrixView<const float>(
                      samples.data(), 1, static_cast<int32>(samples.size()))));
      }
    } catch (const KaldiFatalError &) {
      RethrowWithContext("Cannot decode " + recording->key);
    }
  }

  Steps Decode(std::vector<Recording> batch, BatchDecoder *decoder) {
    workers_.ParallelFor(batch.size(),
                         [&](size_t i) { ConformToFeatures(&batch[i]); });
    std::vector<WaveData> waves;
    for (Recording &recording : batch)
      waves.push_back(std::move(recording.wave));
    std::vector<SearchResult> results = decoder->Decode(std::move(waves));
    Steps steps;
    for (size_t i = 0; i < batch.size(); ++i) {
      steps.push_back(
          workers_.Submit([this, key = std::move(batch[i].key),
                           result = std::move(results[i])]() mutable {
            return finish_(key, std::move(result));
          }));
    }
    return steps;
  }

  // A lane takes no device memory until it has work.
  void RunLane() {
    std::optional<BatchDecoder> decoder;
    for (;;) {
      std::vector<Recording> batch;
      std::promise<Steps> result;
      if (!TakeBatch(&batch, &result)) return;
      try {
        if (!decoder)
          decoder.emplace(device_.kind, device_.precision, models_, graph_,
                          options_.decoder);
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
  if (models.features.use_ivectors &&
      models.features.silence_weighting_config.Active())
    KALDI_ERR << "Batched decoding cannot weight silence; remove "
                 "--ivector-silence-weighting.silence-weight, or use "
                 "online2-wav-nnet3-latgen-faster.";
  OfflinePipeline(device, models, graph, options, recordings, finish).Run();
}

}  // namespace cortado
}  // namespace kaldi
