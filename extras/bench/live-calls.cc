// Streams as a server gets them, with the memory that they take over time.

#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <queue>
#include <thread>

#include "base/random.h"
#include "base/timer.h"
#include "cudapipeline/dynamic-batcher.h"
#include "cudapipeline/online-pipeline.h"
#include "cudapipeline/recording-reader.h"
#include "device/cu-allocator.h"
#include "device/gpu-program.h"
#include "hmm/hmm-utils.h"
#include "util/parse-options.h"
#include "util/program.h"
#include "util/return-memory.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Plays many long calls at once, with endpointing and lattices, in chunks of 20 ms
to a second. Every tenth is abandoned, and every twentieth is pure noise. It
prints the memory in use as they run, and fails if a call is lost, if calls with
the same audio get different words, or if GPU memory is not given back.

Usage: live-calls [options] <model-in> <fst-in> <wav-rspecifier>
 e.g.: live-calls --config=conf/online.conf --acoustic-scale=1.0 \
         --frame-subsampling-factor=3 final.mdl HCLG.fst scp:wav.scp
)";

struct CallOptions {
  int32 num_calls = 2000;
  double seconds = 180, speed = 1;

  void Register(OptionsItf *options) {
    options->Register("calls", &num_calls, "Calls that are live at once");
    options->Register("call-seconds", &seconds, "The length of a call");
    options->Register("speed", &speed,
                      "Play this many times as fast as speech");
  }
};

// The last is noise, and the others take the recordings in turn.
std::vector<std::vector<float>> MakeScripts(const std::string &rspecifier,
                                            const FeatureSpec &features,
                                            size_t num_samples) {
  std::vector<float> speech;
  constexpr size_t kNumSpoken = 8;
  RecordingReader reader({}, rspecifier);
  while (std::optional<Recording> recording = reader.Queue()->Pop()) {
    ConformToFeatures(features, &*recording);
    const Span<const float> samples = recording->wave.Channel(0);
    speech.insert(speech.end(), samples.begin(), samples.end());
    if (speech.size() >= kNumSpoken * num_samples) break;
  }
  if (speech.empty())
    KALDI_ERR << rspecifier << " has no audio; give some speech.";
  std::vector<std::vector<float>> scripts(kNumSpoken + 1,
                                          std::vector<float>(num_samples));
  for (size_t i = 0; i < kNumSpoken * num_samples; ++i)
    scripts[i / num_samples][i % num_samples] = speech[i % speech.size()];
  Rng rng(0);
  for (float &sample : scripts.back())
    sample = static_cast<float>(rng.Int(-8000, 8000));
  return scripts;
}

class Calls {
 public:
  Calls(const CallOptions &options, std::vector<std::vector<float>> scripts,
        const ComputeDevice &device, OnlinePipeline *pipeline)
      : options_(options),
        scripts_(std::move(scripts)),
        allocator_(device.Allocator()),
        pipeline_(*pipeline),
        rate_(pipeline->Models().features.GetSamplingFrequency()),
        calls_(options.num_calls) {}
  ~Calls() { pipeline_.WaitForResults(); }

  void Run() {
    std::printf("seconds\topen\thost MiB\tGPU live MiB\tGPU held MiB\n");
    ReturnFreedMemory();
    PrintMemory(0);
    const size_t live_before = GpuMemory().live_bytes;
    Play();
    ReturnFreedMemory();
    PrintMemory(clock_.Elapsed() * options_.speed);
    Judge();
    if (GpuMemory().live_bytes != live_before)
      KALDI_ERR << "GPU memory did not return to its start.";
  }

 private:
  struct Call {
    size_t script = 0, num_sent = 0, hangs_up_at = SIZE_MAX;
    double start = 0, end = 0;  // on the clock
    // Written by its listener.
    std::string text;
    int64 num_segments = 0;
    std::optional<double> latency;
  };
  // When a call's next chunk has been spoken, the call, and the chunk's size.
  using Due = std::tuple<double, StreamId, size_t>;

  void Play() {
    DynamicBatcher batcher({}, &pipeline_);
    for (StreamId id = 0; id < calls_.size(); ++id) Dial(id);
    clock_.Reset();
    const double report_step = options_.seconds / 9;
    for (double next_report = report_step; !due_.empty();) {
      const auto [time, id, count] = due_.top();
      due_.pop();
      std::this_thread::sleep_for(
          std::chrono::duration<double>(time - clock_.Elapsed()));
      if (time * options_.speed >= next_report)
        PrintMemory(std::exchange(next_report, next_report + report_step));
      Call &call = calls_[id];
      if (call.num_sent >= call.hangs_up_at) {
        batcher.Cancel(id);
        continue;
      }
      const std::vector<float> &audio = scripts_[call.script];
      const size_t first = std::exchange(call.num_sent, call.num_sent + count);
      const bool is_last = call.num_sent == audio.size();
      if (is_last) call.end = time;
      batcher.Push(id, first == 0, is_last,
                   Span<const float>(&audio[first], count));
      if (!is_last) ScheduleChunk(id);
    }
    batcher.WaitForCompletion();
  }

  void Dial(StreamId id) {
    Call &call = calls_[id];
    call.script =
        id % 20 == 7 ? scripts_.size() - 1 : id % (scripts_.size() - 1);
    call.start = 0.05 * options_.seconds / options_.speed *
                 static_cast<double>(id) / options_.num_calls;
    if (id % 10 == 3)
      call.hangs_up_at = scripts_[0].size() / 100 * rng_.Int(1, 50);
    pipeline_.Listen(id, [&](StreamListeners *listeners) {
      listeners->on_segment = [this, &call](SegmentResult &segment) {
        call.text += segment.text + '|';
        ++call.num_segments;
        if (segment.is_last && segment.error.empty())
          call.latency = clock_.Elapsed() - call.end;
      };
    });
    ScheduleChunk(id);
  }

  void ScheduleChunk(StreamId id) {
    const Call &call = calls_[id];
    const auto second = static_cast<int32>(rate_);
    const size_t count = std::min<size_t>(rng_.Int(second / 50, second),
                                          scripts_[0].size() - call.num_sent);
    due_.emplace(call.start + static_cast<double>(call.num_sent + count) /
                                  rate_ / options_.speed,
                 id, count);
  }

  CuMemoryStats GpuMemory() const {
    return allocator_ ? allocator_->Stats() : CuMemoryStats();
  }

  void PrintMemory(double seconds) const {
    size_t size = 0, pages = 0;
    std::ifstream("/proc/self/statm") >> size >> pages;
    const CuMemoryStats gpu = GpuMemory();
    std::printf("%.0f\t%d\t%zu\t%zu\t%zu\n", seconds,
                static_cast<int>(pipeline_.Stats().open_streams),
                pages * sysconf(_SC_PAGESIZE) >> 20, gpu.live_bytes >> 20,
                gpu.held_bytes >> 20);
  }

  void Judge() const {
    std::vector<const std::string *> texts(scripts_.size());
    std::vector<double> latencies;
    int64 num_segments = 0;
    for (StreamId id = 0; id < calls_.size(); ++id) {
      const Call &call = calls_[id];
      if (call.num_sent < scripts_[0].size()) continue;
      if (!call.latency) KALDI_ERR << StreamName(id) << " has no last result.";
      if (!texts[call.script]) texts[call.script] = &call.text;
      if (call.text != *texts[call.script])
        KALDI_ERR << StreamName(id)
                  << " differs from a call with the same audio.";
      latencies.push_back(*call.latency);
      num_segments += call.num_segments;
    }
    std::sort(latencies.begin(), latencies.end());
    std::printf(
        "%zu calls ended, in %zu segments, and %zu were abandoned; 99%% of the "
        "last results took at most %.3f s\n",
        latencies.size(), static_cast<size_t>(num_segments),
        calls_.size() - latencies.size(),
        latencies[latencies.size() * 99 / 100]);
  }

  const CallOptions options_;
  const std::vector<std::vector<float>> scripts_;
  const CuMemoryAllocator *const allocator_;
  OnlinePipeline &pipeline_;
  const double rate_;
  std::vector<Call> calls_;
  std::priority_queue<Due, std::vector<Due>, std::greater<>> due_;
  Rng rng_{1};
  Timer clock_;
};

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    CallOptions options;
    OnlinePipelineConfig config;
    config.reset_on_endpoint = true;
    ParseOptions po(kUsage);
    GpuProgram gpu(&po, "yes");
    options.Register(&po);
    config.Register(&po);
    const auto args = po.Positional<3>(argc, argv);
    if (options.num_calls < 1 ||
        !(options.seconds >= 2 && options.seconds <= 3600) ||
        !(options.speed > 0))
      KALDI_ERR << "Give at least one call, of 2 to 3600 seconds, at a speed "
                   "above 0.";
    if (config.num_channels < 1) config.num_channels = options.num_calls;

    const RecognizerModels models(config.feature_opts, args[0]);
    const ComputeDevice device = SelectDecodingDeviceWhile(&gpu, [] {});
    OnlinePipeline pipeline(device, models,
                            ReadGraphFor(models.transitions, args[1]), config);
    const auto num_samples = static_cast<size_t>(
        options.seconds * models.features.GetSamplingFrequency());
    Calls(options, MakeScripts(args[2], models.features.features, num_samples),
          device, &pipeline)
        .Run();
    return 0;
  });
}
