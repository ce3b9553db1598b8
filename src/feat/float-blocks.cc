#include "feat/float-blocks.h"

#include "base/kaldi-error.h"
#include "matrix/kaldi-matrix.h"

namespace kaldi {
inline namespace cortado {

void FloatBlocks::CheckFormat(int32 samp_freq, int32 num_channels) const {
  if (samp_freq != pending_.samp_freq || num_channels != pending_.num_channels)
    KALDI_ERR << "The audio changes its sample rate or channels midway. "
                 "Convert it to WAV, with ffmpeg for instance.";
}

void FloatBlocks::Append(Span<const float> samples) {
  std::vector<float> &all = pending_.floats;
  all.insert(all.end(), samples.begin(), samples.end());
  ScaleTo16Bits({all.data() + all.size() - samples.size, samples.size});
  const int64 most = sink_.most_samples * pending_.num_channels;
  auto first = all.begin();
  for (; all.end() - first > most; first += most)
    sink_.take({pending_.samp_freq,
                pending_.num_channels,
                {},
                std::vector<float>(first, first + most)});
  all.erase(all.begin(), first);
}

void ScaleTo16Bits(Span<float> samples) {
  for (float &sample : samples) sample *= 32768;
  if (!AllFinite(Span<const float>(samples)))
    KALDI_ERR << "The audio has infinite or NaN samples. Convert it again.";
}

}  // namespace cortado
}  // namespace kaldi
