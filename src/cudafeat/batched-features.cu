#include "cudafeat/batched-features.h"

#include "cudamatrix/kernel-warp.h"

namespace kaldi {
inline namespace cortado {

namespace {

// A warp takes a frame from samples to features, passing it back and forth
// between two scratch arrays of fft_size floats.
template <typename Sample>
struct FrameTask {
  FeatureParameters spec;
  FftSteps fft;
  const float *window, *mel_weights;
  const float *cepstral_transform;  // null for filterbank features
  Span<const MelFilter> mel_filters;
  const Sample *samples;
  const WaveformExtent *waveforms;
  const int64 *first_frames;  // null if all are 0
  FrameBatch::DeviceView batch;
  MatrixView<float> features;

  // Returns the offset to take from the samples.
  KALDI_HD float Load(Warp warp, float *frame) const {
    const int32 utterance = batch.row_utterances[warp.item];
    const int64 index = warp.item - batch.utterances[utterance].first +
                        (first_frames ? first_frames[utterance] : 0);
    const WaveformExtent wave = waveforms[utterance];
    const int32 length = spec.framing.length;
    const int64 first = spec.framing.FirstSample(index);
    const bool inside = first >= 0 && first + length <= wave.num_samples;
    float sum = 0;
    for (int32 i = warp.lane; i < length; i += Warp::kSize) {
      float value =
          samples[wave.first_sample +
                  (inside ? first + i
                          : ReflectSampleIndex(first + i, wave.num_samples))];
      if (spec.dither != 0)
        value += spec.dither * DitherNoise(0, index * length + i);
      sum += frame[i] = value;
    }
    return spec.remove_dc_offset ? warp.Sum(sum) / static_cast<float>(length)
                                 : 0;
  }

  // Returns the frame's energy.
  KALDI_HD float ApplyWindow(Warp warp, const float *frame, float offset,
                             Complex<float> *pairs) const {
    float energy = 0;
    const auto windowed = [&](int32 i) {
      if (i >= spec.framing.length) return 0.0f;
      const float raw = frame[i] - offset,
                  previous = frame[i > 0 ? i - 1 : 0] - offset;
      const float value = (raw - spec.preemphasis * previous) * window[i];
      energy += spec.raw_energy ? raw * raw : value * value;
      return value;
    };
    for (int32 i = warp.lane; i < fft.num_points; i += Warp::kSize)
      pairs[i] = {windowed(2 * i), windowed(2 * i + 1)};
    return warp.Sum(energy);
  }

  KALDI_HD void ApplyMelFilters(Warp warp, const float *spectrum,
                                float *mel) const {
    // Widest first, so that a last, partial round of lanes is a short one.
    for (int32 m = static_cast<int32>(mel_filters.size) - 1 - warp.lane; m >= 0;
         m -= Warp::kSize) {
      const MelFilter filter = mel_filters[m];
      float sum = 0;
      for (int32 i = 0; i < filter.num_bins; ++i)
        sum += spectrum[filter.first_bin + i] *
               mel_weights[filter.first_weight + i];
      mel[m] = spec.use_log ? logf(sum < kMinEnergy ? kMinEnergy : sum) : sum;
    }
  }

  KALDI_HD void Write(Warp warp, const float *mel, float energy) const {
    const auto num_filters = static_cast<int32>(mel_filters.size);
    for (int32 c = warp.lane; c < spec.dim; c += Warp::kSize) {
      float value = 0;
      if (c == spec.energy_column) {
        value = fmaxf(logf(energy), spec.min_log_energy);
      } else if (cepstral_transform) {
        for (int32 m = 0; m < num_filters; ++m)
          value += mel[m] * cepstral_transform[m * spec.dim + c];
      } else {
        value = mel[c - spec.first_mel_column];
      }
      features(warp.item, c) = value;
    }
  }

  KALDI_HD void Run(Warp warp, Complex<float> *scratch) const {
    Complex<float> *from = scratch, *to = scratch + fft.num_points;
    const float offset = Load(warp, &to->re);
    warp.Sync();
    const float energy = ApplyWindow(warp, &to->re, offset, from);
    warp.Sync();
    for (int32 done = 1; done < fft.num_points;) {
      done = fft.Pass(done, warp.lane, Warp::kSize, from, to);
      warp.Sync();
      Complex<float> *const written = to;
      to = from;
      from = written;
    }
    float *const spectrum = &to->re, *const mel = &from->re;
    for (int32 bin = warp.lane; bin < fft.num_points; bin += Warp::kSize) {
      const float power = fft.Power(from, bin);
      spectrum[bin] = spec.use_power ? power : sqrtf(power);
    }
    warp.Sync();
    ApplyMelFilters(warp, spectrum, mel);
    warp.Sync();
    Write(warp, mel, energy);
    warp.Sync();
  }
};

#ifdef __CUDACC__

// x is the lane; y and the block choose the frame.
template <typename Sample>
__global__ void FeaturesKernel(FrameTask<Sample> task) {
  extern __shared__ Complex<float> shared_scratch[];
  const int32 row = blockIdx.x * blockDim.y + threadIdx.y;
  if (row < task.features.rows)
    task.Run(Warp{row, static_cast<int32>(threadIdx.x)},
             shared_scratch + threadIdx.y * task.spec.fft_size);
}

// False if a frame is too long for shared memory.
template <typename Sample>
bool RunInSharedMemory(const Stream &stream, const FrameTask<Sample> &task) {
  constexpr size_t kSharedBytes = 48 << 10;
  const size_t warp_bytes = task.spec.fft_size * sizeof(Complex<float>);
  const auto warps =
      static_cast<int32>(std::min<size_t>(4, kSharedBytes / warp_bytes));
  if (warps == 0) return false;
  FeaturesKernel<<<DivideRoundingUp(task.features.rows, warps), dim3(32, warps),
                   warps * warp_bytes, stream.Native()>>>(task);
  KALDI_CUDA_CHECK(cudaGetLastError());
  return true;
}

#endif

// A few warps, each with scratch of its own, stride over the frames.
template <typename Sample>
void RunInDeviceMemory(const Stream &stream, const FrameTask<Sample> &task) {
  const int32 warps = stream.OnGpu() ? 256 : 1;
  const size_t warp_size = task.spec.fft_size;
  const DeviceBuffer<Complex<float>> buffer(stream, warps * warp_size,
                                            "feature scratch");
  Complex<float> *const scratch = buffer.Data();
  KALDI_FOR_EACH_WARP(
      stream, warps, (Warp warp) {
        for (int32 row = warp.item; row < task.features.rows; row += warps)
          task.Run(Warp{row, warp.lane}, scratch + warp.item * warp_size);
      });
}

constexpr const char *kOwner = "feature tables";

}  // namespace

BatchedFeatures::BatchedFeatures(const Stream &stream, const FeatureSpec &spec)
    : stream_(stream),
      parameters_(spec),
      window_(stream, spec.window, kOwner),
      mel_weights_(stream, spec.mel_weights, kOwner),
      cepstral_transform_(stream, spec.cepstral_transform.Elements(), kOwner),
      mel_filters_(stream, spec.mel_filters, kOwner),
      roots_(stream, RootsOfUnity(spec.fft_size), kOwner) {}

template <typename Sample>
void BatchedFeatures::Compute(const Sample *samples,
                              Span<const WaveformExtent> waveforms,
                              const FrameBatch &batch,
                              MatrixView<float> features) const {
  Compute(samples, waveforms, {}, batch, features);
}

template <typename Sample>
void BatchedFeatures::Compute(const Sample *samples,
                              Span<const WaveformExtent> waveforms,
                              Span<const int64> first_frames,
                              const FrameBatch &batch,
                              MatrixView<float> features) const {
  if (features.rows == 0) return;
  const DeviceBuffer<int64> offsets(stream_, first_frames, "front end");
  const DeviceBuffer<WaveformExtent> extents(stream_, waveforms, "front end");
  const FrameTask<Sample> task{parameters_,
                               {parameters_.fft_size / 2, roots_.Data()},
                               window_.Data(),
                               mel_weights_.Data(),
                               cepstral_transform_.Data(),
                               mel_filters_.View(),
                               samples,
                               extents.Data(),
                               offsets.Data(),
                               batch.OnDevice(),
                               features};
#ifdef __CUDACC__
  if (stream_.OnGpu() && RunInSharedMemory(stream_, task)) return;
#endif
  RunInDeviceMemory(stream_, task);
}

template void BatchedFeatures::Compute(const float *,
                                       Span<const WaveformExtent>,
                                       Span<const int64>, const FrameBatch &,
                                       MatrixView<float>) const;
template void BatchedFeatures::Compute(const int16 *,
                                       Span<const WaveformExtent>,
                                       const FrameBatch &,
                                       MatrixView<float>) const;
template void BatchedFeatures::Compute(const float *,
                                       Span<const WaveformExtent>,
                                       const FrameBatch &,
                                       MatrixView<float>) const;

}  // namespace cortado
}  // namespace kaldi
