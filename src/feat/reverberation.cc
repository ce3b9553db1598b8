#include "feat/reverberation.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "feat/convolution.h"
#include "matrix/linear-algebra.h"
#include "util/kaldi-io.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

namespace {

struct Noise {
  std::string name;
  WaveData wave;
  float snr, start_seconds;
};

double MeanSquare(Span<const float> samples) {
  double sum = 0;
  for (const double sample : samples) sum += sample * sample;
  return sum / static_cast<double>(samples.size);
}

Span<const float> ChannelOf(const WaveData &wave, int32 channel,
                            const std::string &name) {
  if (wave.NumSamples() == 0)
    KALDI_ERR << "There are no samples in " << name << ".";
  if (channel < 0 || channel >= wave.NumChannels())
    KALDI_ERR << "There is no channel " << channel << " in " << name
              << ", which has " << wave.NumChannels() << ", numbered from 0.";
  return wave.Channel(channel);
}

std::vector<Noise> ReadNoises(const Reverberation &options, float rate) {
  const std::vector<std::string> names = Split(options.additive_signals, ","),
                                 snrs = Split(options.snrs, ","),
                                 starts = Split(options.start_times, ",");
  if (!names.empty() &&
      (snrs.size() != names.size() || starts.size() != names.size()))
    KALDI_ERR
        << "--snrs and --start-times each need one number for each of the "
        << names.size() << " --additive-signals.";
  std::vector<Noise> noises;
  for (size_t i = 0; i < names.size(); ++i) {
    Noise noise{names[i], ReadKaldiObject<WaveData>(names[i]), 0, 0};
    if (!ParseNumber(snrs[i], &noise.snr) || !std::isfinite(noise.snr) ||
        !ParseNumber(starts[i], &noise.start_seconds) ||
        !(noise.start_seconds >= 0))
      KALDI_ERR << "For " << names[i] << ", --snrs has '" << snrs[i]
                << "' and --start-times '" << starts[i]
                << "'; give decibels, and seconds from 0.";
    if (noise.wave.SampFreq() != rate)
      KALDI_ERR << names[i] << " is at " << noise.wave.SampFreq()
                << " Hz but the speech at " << rate << " Hz; resample it.";
    noises.push_back(std::move(noise));
  }
  return noises;
}

struct HeardSpeech {
  std::vector<float> samples;
  // What noise is measured against.
  double power;
  // Of the direct sound, in samples.
  int64 delay = 0;
};

// The power is that of the direct sound and the early reflections.
HeardSpeech InRoom(Span<const float> speech, Span<const float> response,
                   float rate) {
  constexpr float kEarlyFrom = 0.001f,
                  kEarlyUntil = 0.05f;  // seconds around the peak
  std::vector<float> filter(response.begin(), response.end());
  for (float &tap : filter) tap /= 32768;
  const int64 peak =
      std::max_element(filter.begin(), filter.end()) - filter.begin();
  const auto first = std::max<int64>(
      0, static_cast<int64>(static_cast<float>(peak) - kEarlyFrom * rate));
  const auto end = std::clamp<int64>(
      static_cast<int64>(static_cast<float>(peak) + kEarlyUntil * rate),
      peak + 1, static_cast<int64>(filter.size()));
  const std::vector<float> early =
      Convolve(speech, Span<const float>(filter).Range(first, end - first));
  return {Convolve(speech, filter), MeanSquare(early), peak};
}

void AddNoise(const Noise &noise, int32 channel, HeardSpeech *speech) {
  const Span<const float> samples = ChannelOf(noise.wave, channel, noise.name);
  const float start = noise.start_seconds * noise.wave.SampFreq();
  if (start >= static_cast<float>(speech->samples.size())) return;
  const auto first = static_cast<size_t>(start);
  const size_t count = std::min(samples.size, speech->samples.size() - first);
  const double scale = std::sqrt(std::pow(10, -noise.snr / 10) * speech->power /
                                 (MeanSquare(samples) + FLT_EPSILON));
  Axpy(static_cast<float>(scale), samples.Range(0, count),
       Span<float>(speech->samples).Range(first, count));
}

}  // namespace

void Reverberation::Register(OptionsItf *options) {
  options->Register(
      "impulse-response", &impulse_response,
      "Audio of a room's impulse response, as a file or a command");
  options->Register("additive-signals", &additive_signals,
                    "Noises to add, as files or commands, with commas between");
  options->Register("snrs", &snrs,
                    "For each noise, how many decibels it is below the speech");
  options->Register("start-times", &start_times,
                    "For each noise, the second at which it starts");
  options->Register("input-wave-channel", &input_channel,
                    "The channel of the speech");
  options->Register("rir-channel", &rir_channel,
                    "The channel of the impulse response");
  options->Register("noise-channel", &noise_channel,
                    "The channel of the noises");
  options->Register("multi-channel-output", &multi_channel_output,
                    "Make a channel from each channel of the impulse response, "
                    "with that channel of the noises");
  options->Register("shift-output", &shift_output,
                    "Remove the delay until the response's peak. Without this, "
                    "the output is longer by the response's length");
  options->Register("normalize-output", &normalize_output,
                    "Give the output the power of the speech");
  options->Register(
      "volume", &volume,
      "If positive, multiplies the output, in place of --normalize-output");
  options->Register(
      "duration", &duration,
      "If positive, the output is cut or repeated to so many seconds");
}

WaveData Reverberation::Apply(const WaveData &speech) const {
  const float rate = speech.SampFreq();
  const Span<const float> dry = ChannelOf(speech, input_channel, "the speech");
  const bool has_room = !impulse_response.empty();
  if (multi_channel_output &&
      (!has_room || rir_channel != 0 || noise_channel != 0))
    KALDI_ERR << "--multi-channel-output needs --impulse-response, and no "
                 "--rir-channel or --noise-channel.";
  if (!(duration * rate < 1e9f) || !std::isfinite(volume))
    KALDI_ERR << "--duration must give fewer than a billion samples, and "
                 "--volume must be finite.";
  const WaveData room =
      has_room ? ReadKaldiObject<WaveData>(impulse_response) : WaveData();
  if (has_room && room.SampFreq() != rate)
    KALDI_WARN << impulse_response << " is at " << room.SampFreq()
               << " Hz but the speech at " << rate
               << " Hz; it is used as it is.";
  const std::vector<Noise> noises = ReadNoises(*this, rate);

  const int64 length =
      duration > 0
          ? static_cast<int64>(duration * rate)
          : speech.NumSamples() +
                (has_room && !shift_output ? room.NumSamples() - 1 : 0);
  CheckNumSamples(length);
  Matrix<float> result(multi_channel_output ? room.NumChannels() : 1,
                       static_cast<int32>(length));
  const double dry_power = MeanSquare(dry);
  for (int32 c = 0; c < result.NumRows(); ++c) {
    HeardSpeech heard =
        has_room
            ? InRoom(dry, ChannelOf(room, rir_channel + c, impulse_response),
                     room.SampFreq())
            : HeardSpeech{{dry.begin(), dry.end()}, dry_power};
    for (const Noise &noise : noises)
      AddNoise(noise, noise_channel + c, &heard);
    const double power = MeanSquare(heard.samples);
    const auto scale = static_cast<float>(volume > 0 ? volume
                                          : normalize_output && power > 0
                                              ? std::sqrt(dry_power / power)
                                              : 1);
    // As in Kaldi, any output beyond the speech's length repeats its start.
    const float *const first = &heard.samples[shift_output ? heard.delay : 0];
    for (int32 i = 0; i < result.NumCols(); ++i)
      result(c, i) = scale * first[i % dry.size];
  }
  return {rate, std::move(result)};
}

}  // namespace cortado
}  // namespace kaldi
