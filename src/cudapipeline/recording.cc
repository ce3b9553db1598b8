#include "cudapipeline/recording.h"

#include "feat/resample.h"

namespace kaldi {
inline namespace cortado {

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

}  // namespace cortado
}  // namespace kaldi
