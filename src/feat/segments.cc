#include "feat/segments.h"

#include <algorithm>
#include <cmath>

#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

constexpr double kToTheEnd = -1;

std::vector<Segment> ReadSegments(std::istream &is) {
  std::vector<Segment> segments;
  LineReader lines(is);
  for (std::string line; lines.Next(&line);) {
    const std::vector<std::string> fields = Split(line);
    if (fields.empty()) continue;
    Segment &segment = segments.emplace_back();
    if (fields.size() < 4 || fields.size() > 5 ||
        !ParseNumber(fields[2], &segment.start) ||
        !ParseNumber(fields[3], &segment.end) ||
        (fields.size() == 5 &&
         !(ParseNumber(fields[4], &segment.channel) && segment.channel >= 0)))
      KALDI_ERR << "Line " << lines.LineNumber()
                << " must be '<utterance> <recording> <start> <end> "
                   "[<channel>]' but is '"
                << line.substr(0, 200) << "'.";
    segment.key = fields[0];
    segment.recording = fields[1];
  }
  return segments;
}

std::optional<WaveData> CutSegment(const Segment &segment, const WaveData &wave,
                                   const SegmentLimits &limits) {
  if (segment.channel >= wave.NumChannels() ||
      (segment.channel < 0 && wave.NumChannels() > 1))
    KALDI_ERR << "Recording " << segment.recording << " has "
              << wave.NumChannels() << " channel(s); end the line of segment "
              << segment.key << " with the one to use, from 0.";
  const double duration = wave.Duration(), rate = wave.SampFreq();
  const double end =
      segment.end == kToTheEnd ? duration : std::min(segment.end, duration);
  if (!(segment.start >= 0 && segment.start < end &&
        segment.end <= duration + limits.max_overshoot)) {
    KALDI_WARN << "Skipping segment " << segment.key << ": " << segment.start
               << " to " << segment.end << " is not a stretch of the "
               << duration << " seconds of " << segment.recording;
    return std::nullopt;
  }
  const int64 first = std::llround(segment.start * rate);
  const int64 last = end == duration ? wave.NumSamples()
                                     : std::min<int64>(std::llround(end * rate),
                                                       wave.NumSamples());
  if (end - segment.start < limits.min_length || last <= first) {
    KALDI_WARN << "Skipping segment " << segment.key
               << ", which is shorter than --min-segment-length";
    return std::nullopt;
  }
  return wave.Segment(std::max(segment.channel, 0), first, last - first);
}

}  // namespace cortado
}  // namespace kaldi
