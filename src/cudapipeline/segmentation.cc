#include "cudapipeline/segmentation.h"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <sstream>

#include "base/kaldi-error.h"

namespace kaldi {
inline namespace cortado {

std::string SegmentKey(const std::string &recording, double start_seconds) {
  std::ostringstream key;
  key << recording << '-' << std::setprecision(12)
      << std::round(1000 * start_seconds) / 1000;
  return key.str();
}

void SegmentationOptions::Register(OptionsItf *options) {
  options->Register("segmentation", &enabled,
                    "Decode recordings in overlapping segments. A lattice's "
                    "key then ends with its start in seconds");
  options->Register("segment-length", &length, "Seconds in a segment");
  options->Register("segment-overlap", &overlap,
                    "Seconds that a segment shares with the next");
  options->Register(
      "min-segment-length", &min_length,
      "Leave out a last segment of fewer seconds, unless it is the only one");
}

void SegmentationOptions::Check() const {
  constexpr double kShortest = 0.5, kLongest = 1e6;
  if (!enabled) return;
  if (!(overlap >= 0 && length - overlap >= kShortest && length <= kLongest))
    KALDI_ERR << "--segment-length=" << length
              << " and --segment-overlap=" << overlap
              << " do not fit; the overlap must be from 0 to " << kShortest
              << " less than the length, which is at most " << kLongest << ".";
  if (!(min_length >= 0 && min_length <= length))
    KALDI_ERR << "--min-segment-length is " << min_length
              << "; give from 0 to --segment-length.";
}

std::vector<SampleSegment> CutIntoSegments(const SegmentationOptions &options,
                                           int64 num_samples,
                                           double samp_freq) {
  const auto samples_in = [&](double seconds) {
    return static_cast<int64>(std::llround(seconds * samp_freq));
  };
  const int64 length = samples_in(options.length),
              shift = std::max<int64>(
                  1, samples_in(options.length - options.overlap));
  std::vector<SampleSegment> segments{{0, std::min(length, num_samples), {}}};
  for (int64 first = shift;
       first - shift + length < num_samples &&
       num_samples - first >= samples_in(options.min_length);
       first += shift) {
    const double start = static_cast<double>(first) / samp_freq;
    segments.back().place.words_until = start + options.overlap / 2;
    segments.push_back({first,
                        std::min(length, num_samples - first),
                        {start, start + options.overlap / 4}});
  }
  return segments;
}

}  // namespace cortado
}  // namespace kaldi
