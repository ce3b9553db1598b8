#include <cmath>
#include <optional>

#include "feat/wave-reader.h"
#include "util/kaldi-io.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"
#include "util/text-utils.h"

using namespace kaldi;

namespace {

constexpr const char *kUsage = R"(
Cuts utterances out of recordings. Each line of the segments file is
  <utterance> <recording> <start-seconds> <end-seconds> [<channel>]
where an end of -1 is the recording's, and channels count from 0.

Usage: extract-segments [options] <wav-rspecifier> <segments-rxfilename> <wav-wspecifier>
 e.g.: extract-segments scp:wav.scp segments ark:-
)";

constexpr double kToTheEnd = -1;

struct Segment {
  std::string key, recording;
  double start = 0, end = 0;
  int32 channel = -1;
};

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

struct Limits {
  float min_length = 0.1f;
  float max_overshoot = 0.5f;
};

// Warns and returns nothing if the times do not suit the recording.
std::optional<WaveData> Cut(const Segment &segment, const WaveData &wave,
                            const Limits &limits) {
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

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    Limits limits;
    ParseOptions po(kUsage);
    po.Register("min-segment-length", &limits.min_length,
                "Skip segments shorter than this many seconds");
    po.Register("max-overshoot", &limits.max_overshoot,
                "Shorten segments that end up to this many seconds after the "
                "recording; skip those that end later");
    const auto [from, segments_name, to] = po.Positional<3>(argc, argv);

    RandomAccessTableReader<WaveData> recordings(from);
    std::vector<Segment> segments;
    ReadFrom(segments_name,
             [&](std::istream &is) { segments = ReadSegments(is); });
    TableWriter<WaveData> writer(to);
    for (const Segment &segment : segments) {
      if (!recordings.HasKey(segment.recording)) {
        KALDI_WARN << "Skipping segment " << segment.key << ": recording "
                   << segment.recording << " is not in " << from;
      } else if (const auto wave = Cut(
                     segment, recordings.Value(segment.recording), limits)) {
        writer.Write(segment.key, *wave);
      }
    }
    const int64 count = writer.Close();
    KALDI_LOG << "Successfully processed " << count << " lines out of "
              << segments.size() << " in the segments file.";
    if (count == 0 && !segments.empty())
      KALDI_ERR << "No segment of " << segments_name << " could be cut from "
                << from << "; see the warnings.";
    return 0;
  });
}
