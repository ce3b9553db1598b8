#include "feat/perturb-audio.h"

#include <algorithm>
#include <cmath>

#include "feat/resample.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

namespace {

bool Consume(std::string_view prefix, std::string_view *text) {
  if (!StartsWith(*text, prefix)) return false;
  text->remove_prefix(prefix.size());
  return true;
}

bool ConsumeNumber(float *value, std::string_view *text) {
  const std::string_view word = text->substr(0, text->find(' '));
  return ParseNumber(word, value) && Consume(word, text);
}

}  // namespace

void Perturbation::Register(OptionsItf *options) {
  options->Register("speed", &speed,
                    "Plays the audio this many times as fast, from 0.1 to 10");
  options->Register("volume", &volume, "Multiplies the samples");
}

WaveData Perturbation::Apply(const WaveData &wave) const {
  if (!(speed >= 0.1f && speed <= 10) || !std::isfinite(volume))
    KALDI_ERR << "--speed must be from 0.1 to 10, and --volume finite.";
  const float rate = wave.SampFreq();
  Matrix<float> result;
  for (int32 channel = 0; channel < wave.NumChannels(); ++channel) {
    Span<const float> samples = wave.Channel(channel);
    std::vector<float> resampled;
    if (speed != 1) {
      resampled = ResampleWaveform(std::round(rate * speed), samples, rate);
      samples = resampled;
    }
    if (channel == 0)
      result.Resize(wave.NumChannels(), static_cast<int32>(samples.size));
    std::transform(samples.begin(), samples.end(), result.RowData(channel),
                   [this](float sample) {
                     return std::clamp(std::rint(volume * sample), -32768.0f,
                                       32767.0f);
                   });
  }
  return {rate, std::move(result)};
}

AudioEntry::AudioEntry(std::string_view rxfilename) : source(rxfilename) {
  constexpr std::string_view kEnd = "' - |";
  std::string_view rest = rxfilename;
  Perturbation found;
  if (!Consume("wav-perturb --speed=", &rest) ||
      !ConsumeNumber(&found.speed, &rest) || !Consume(" --volume=", &rest) ||
      !ConsumeNumber(&found.volume, &rest) || !Consume(" '", &rest) ||
      !EndsWith(rest, kEnd))
    return;
  rest.remove_suffix(kEnd.size());
  if (rest.find('\'') != std::string_view::npos) return;
  source = rest;
  perturbation = found;
}

}  // namespace cortado
}  // namespace kaldi
