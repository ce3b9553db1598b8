#include "feat/silence-extension.h"

#include <algorithm>
#include <cmath>

#include "matrix/linear-algebra.h"

namespace kaldi {
inline namespace cortado {

namespace {

// Digital silence counts only at the very start.
Span<const float> QuietestStretch(Span<const float> samples, size_t search,
                                  size_t length, size_t step) {
  Span<const float> best = samples.Range(0, length);
  for (const size_t first : {size_t{0}, samples.size - search}) {
    for (size_t offset = 0; offset + length < search; offset += step) {
      const Span<const float> stretch = samples.Range(first + offset, length);
      const float energy = Dot(stretch, stretch);
      if (energy > 0 && energy < Dot(best, best)) best = stretch;
    }
  }
  return best;
}

}  // namespace

void SilenceExtension::Register(OptionsItf *options) {
  options->Register("extra-silence-length", &extra_length, "Seconds to add");
  options->Register(
      "silence-search-length", &search_length,
      "Seconds at each end in which to seek the quietest stretch");
  options->Register("silence-extract-length", &extract_length,
                    "Seconds in that stretch");
  options->Register("silence-extract-shift", &extract_shift,
                    "Seconds from one stretch that is tried to the next");
}

WaveData SilenceExtension::Apply(const WaveData &wave) const {
  const auto samples_in = [&](float seconds, const char *flag) {
    const float count = seconds * wave.SampFreq();
    if (!(count >= 2 && count < 1e9f))
      KALDI_ERR << flag << " is " << seconds
                << "; it must give from two to a billion samples.";
    return static_cast<int64>(count);
  };
  if (!(extract_length < search_length))
    KALDI_ERR
        << "--silence-extract-length must be below --silence-search-length.";
  const int64 end = wave.NumSamples(),
              total = end + samples_in(extra_length, "--extra-silence-length"),
              search = std::min(
                  end, samples_in(search_length, "--silence-search-length")),
              length = std::min(
                  end, samples_in(extract_length, "--silence-extract-length")),
              step = samples_in(extract_shift, "--silence-extract-shift"),
              half = length / 2;
  CheckNumSamples(total);
  std::vector<float> hamming(length);
  for (int64 i = 0; i < length; ++i)
    hamming[i] = static_cast<float>(
        0.54 - 0.46 * std::cos(2 * M_PI * static_cast<double>(i) /
                               static_cast<double>(length - 1)));
  Matrix<float> result(wave.NumChannels(), static_cast<int32>(total));
  for (int32 c = 0; c < wave.NumChannels(); ++c) {
    const Span<float> out = result.Row(c);
    std::copy(wave.Channel(c).begin(), wave.Channel(c).end(), out.begin());
    if (half == 0) continue;
    const Span<const float> quiet =
        QuietestStretch(wave.Channel(c), search, length, step);
    for (int64 i = 0; i < half; ++i) out[end - half + i] *= hamming[half + i];
    for (int64 first = end - half;; first += half) {
      for (int64 i = 0; i < std::min(length, total - first); ++i)
        out[first + i] += hamming[i] * quiet[i];
      if (first + length >= total) break;
    }
  }
  return {wave.SampFreq(), std::move(result)};
}

}  // namespace cortado
}  // namespace kaldi
