
#include "feat/segments.h"
#include "util/kaldi-io.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"

using namespace kaldi;

namespace {

constexpr const char *kUsage = R"(
Cuts utterances out of recordings. Each line of the segments file is
  <utterance> <recording> <start-seconds> <end-seconds> [<channel>]
where an end of -1 is the recording's, and channels count from 0.

Usage: extract-segments [options] <wav-rspecifier> <segments-rxfilename> <wav-wspecifier>
 e.g.: extract-segments scp:wav.scp segments ark:-
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    SegmentLimits limits;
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
      } else if (const auto wave = CutSegment(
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
