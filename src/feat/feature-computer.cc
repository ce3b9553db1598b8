#include "feat/feature-computer.h"

#include <algorithm>
#include <cmath>

#include "base/kaldi-error.h"

namespace kaldi {
inline namespace cortado {

namespace {

// Four partial sums, for speed and accuracy.
template <typename Term>
PerFrame SumOver(int32 count, Term term) {
  PerFrame a{}, b{}, c{}, d{};
  int32 i = 0;
  for (; i + 4 <= count; i += 4) {
    a += term(i);
    b += term(i + 1);
    c += term(i + 2);
    d += term(i + 3);
  }
  for (; i < count; ++i) a += term(i);
  return (a + b) + (c + d);
}

}  // namespace

FeatureComputer::FeatureComputer(const FeatureSpec &spec, uint64 dither_seed)
    : spec_(spec),
      dither_seed_(dither_seed),
      spectrum_(spec.fft_size),
      frames_(spec.fft_size),
      mel_(spec.IsSpectrogram() ? spec.dim : spec.mel_filters.size()) {}

Matrix<float> FeatureComputer::Accept(float samp_freq,
                                      Span<const float> samples, bool last) {
  if (samp_freq_ == 0 && spec_.NeedsResampling(samp_freq))
    resampler_.emplace(samp_freq, spec_.frame_opts.samp_freq);
  if (samp_freq_ != 0 && samp_freq != samp_freq_)
    KALDI_ERR << "The sample rate changed from " << samp_freq_ << " to "
              << samp_freq << " Hz within an utterance.";
  samp_freq_ = samp_freq;

  if (resampler_) {
    resampler_->Accept(samples, last, &pending_);
    samples = pending_;
  } else if (!pending_.empty()) {
    pending_.resize(pending_.size() + samples.size);
    std::copy_backward(samples.begin(), samples.end(), pending_.end());
    samples = pending_;
  }
  const Audio audio{samples.data, first_pending_,
                    first_pending_ + static_cast<int64>(samples.size)};
  const Framing &framing = spec_.framing;
  const int64 total = framing.NumFramesReady(audio.end, last);

  Matrix<float> features(static_cast<int32>(total - num_frames_), spec_.dim);
  for (int32 row = 0; row < features.NumRows(); row += kFramesAtOnce) {
    const int32 count = std::min(kFramesAtOnce, features.NumRows() - row);
    std::fill(frames_.begin(), frames_.end(), PerFrame{});
    for (int32 place = 0; place < count; ++place)
      LoadFrame(audio, num_frames_ + row + place, place);
    const PerFrame energy = ApplyWindow();
    if (spec_.IsSpectrogram()) {
      ComputeLogSpectrum();
    } else {
      spectrum_.Compute(frames_.data(), frames_.data());
      ApplyMelFilters();
    }
    WriteFrames(energy, features.View().RowRange(row, count));
  }
  num_frames_ = total;

  // A final frame's mirrored part can reach back before its own start.
  first_pending_ = std::clamp(framing.FirstSample(total) - framing.length,
                              audio.first, audio.end);
  pending_ = std::vector<float>(
      samples.begin() + (first_pending_ - audio.first), samples.end());
  return features;
}

void FeatureComputer::LoadFrame(const Audio &audio, int64 frame, int32 place) {
  const int32 length = spec_.framing.length;
  const int64 first = spec_.framing.FirstSample(frame);
  PerFrame *out = frames_.data();
  if (first >= 0 && first + length <= audio.end) {
    const float *in = audio.samples + (first - audio.first);
    for (int32 i = 0; i < length; ++i) out[i][place] = in[i];
  } else {
    for (int32 i = 0; i < length; ++i)
      out[i][place] =
          audio.samples[ReflectSampleIndex(first + i, audio.end) - audio.first];
  }
  const float dither = spec_.dither;
  if (dither == 0) return;
  for (int32 i = 0; i < length; ++i)
    out[i][place] += dither * DitherNoise(dither_seed_, frame * length + i);
}

PerFrame FeatureComputer::ApplyWindow() {
  const int32 length = spec_.framing.length;
  PerFrame *x = frames_.data();
  if (spec_.remove_dc_offset) {
    const PerFrame mean = SumOver(length, [x](int32 i) { return x[i]; }) /
                          static_cast<float>(length);
    for (int32 i = 0; i < length; ++i) x[i] -= mean;
  }
  const auto square = [x](int32 i) { return x[i] * x[i]; };
  const bool use_energy = spec_.energy_column >= 0;
  PerFrame energy{};
  if (use_energy && spec_.raw_energy) energy = SumOver(length, square);
  const float preemphasis = spec_.preemphasis;
  PerFrame previous = x[0];
  for (int32 i = 0; i < length; ++i) {
    const PerFrame current = x[i];
    x[i] = (current - preemphasis * previous) * spec_.window[i];
    previous = current;
  }
  if (use_energy && !spec_.raw_energy) energy = SumOver(length, square);
  return energy;
}

void FeatureComputer::ApplyMelFilters() {
  if (!spec_.use_power) {
    for (int32 bin = 0; bin < spec_.fft_size / 2; ++bin)
      for (int32 place = 0; place < kFramesAtOnce; ++place)
        frames_[bin][place] = std::sqrt(frames_[bin][place]);
  }
  for (size_t m = 0; m < mel_.size(); ++m) {
    const MelFilter &filter = spec_.mel_filters[m];
    const PerFrame *bins = &frames_[filter.first_bin];
    const float *weights = &spec_.mel_weights[filter.first_weight];
    mel_[m] =
        SumOver(filter.num_bins, [=](int32 i) { return bins[i] * weights[i]; });
    if (!spec_.use_log) continue;
    for (int32 place = 0; place < kFramesAtOnce; ++place)
      mel_[m][place] = std::log(std::max(float{mel_[m][place]}, kMinEnergy));
  }
}

void FeatureComputer::ComputeLogSpectrum() {
  const PerFrame at_nyquist = SumOver(spec_.fft_size / 2, [this](int32 i) {
    return frames_[size_t{2} * i] - frames_[size_t{2} * i + 1];
  });
  spectrum_.Compute(frames_.data(), mel_.data());
  mel_.back() = at_nyquist * at_nyquist;
  for (PerFrame &bin : mel_)
    for (int32 place = 0; place < kFramesAtOnce; ++place)
      bin[place] = std::log(std::max(float{bin[place]}, kMinEnergy));
}

void FeatureComputer::WriteFrames(PerFrame energy,
                                  MatrixView<float> out) const {
  const auto write = [out](int32 column, PerFrame values) {
    for (int32 place = 0; place < out.rows; ++place)
      out(place, column) = values[place];
  };
  const MatrixView<const float> transform = spec_.cepstral_transform;
  const auto num_filters = static_cast<int32>(mel_.size());
  if (spec_.plp) {
    std::vector<float> energies(num_filters);
    for (int32 place = 0; place < out.rows; ++place) {
      for (int32 m = 0; m < num_filters; ++m) energies[m] = mel_[m][place];
      spec_.plp->Apply(energies, out.Row(place));
    }
  } else if (transform.Empty()) {
    for (int32 m = 0; m < num_filters; ++m)
      write(spec_.first_mel_column + m, mel_[m]);
  } else {
    for (int32 k = 0; k < spec_.dim; ++k)
      write(k, SumOver(num_filters,
                       [&](int32 m) { return mel_[m] * transform(m, k); }));
  }
  if (spec_.energy_column < 0) return;
  for (int32 place = 0; place < out.rows; ++place)
    out(place, spec_.energy_column) =
        std::max(std::log(energy[place]), spec_.min_log_energy);
}

}  // namespace cortado
}  // namespace kaldi
