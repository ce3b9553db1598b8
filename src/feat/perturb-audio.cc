#include "feat/perturb-audio.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "feat/resample.h"
#include "util/kaldi-io.h"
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

// The perturbation and its input, if `command` is as ReadAudioEntry()
// describes.
std::optional<std::pair<Perturbation, std::string>> ParseCommand(
    std::string_view command) {
  constexpr std::string_view kEnd = "' - |";
  Perturbation perturbation;
  if (!Consume("wav-perturb --speed=", &command) ||
      !ConsumeNumber(&perturbation.speed, &command) ||
      !Consume(" --volume=", &command) ||
      !ConsumeNumber(&perturbation.volume, &command) ||
      !Consume(" '", &command) || !EndsWith(command, kEnd))
    return std::nullopt;
  command.remove_suffix(kEnd.size());
  if (command.find('\'') != std::string_view::npos) return std::nullopt;
  return std::pair(perturbation, std::string(command));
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
    const Span<const float> input = wave.Channel(channel);
    const std::vector<float> samples =
        speed == 1 ? std::vector<float>(input.begin(), input.end())
                   : ResampleWaveform(std::round(rate * speed), input, rate);
    if (channel == 0)
      result.Resize(wave.NumChannels(), static_cast<int32>(samples.size()));
    std::transform(samples.begin(), samples.end(), result.RowData(channel),
                   [this](float sample) {
                     return std::clamp(std::nearbyint(volume * sample),
                                       -32768.0f, 32767.0f);
                   });
  }
  return {rate, std::move(result)};
}

WaveData ReadAudioEntry(const std::string &rxfilename) {
  const auto command = ParseCommand(rxfilename);
  return command
             ? command->first.Apply(ReadKaldiObject<WaveData>(command->second))
             : ReadKaldiObject<WaveData>(rxfilename);
}

}  // namespace cortado
}  // namespace kaldi
