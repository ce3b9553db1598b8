#include <cmath>

#include "feat/wave-reader.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"

using namespace kaldi;

namespace {

constexpr const char *kUsage = R"(
Writes each recording's length in seconds.

Usage: wav-to-duration [options] <wav-rspecifier> <duration-wspecifier>
 e.g.: wav-to-duration scp:wav.scp ark,t:reco2dur
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    bool read_entire_file = false;
    ParseOptions po(kUsage);
    po.Register("read-entire-file", &read_entire_file,
                "Decode the samples even where the header gives the length");
    const auto [from, to] = po.Positional<2>(argc, argv);

    TableWriter<float> writer(to);
    double total = 0;
    float shortest = INFINITY, longest = 0;
    const auto write = [&](const std::string &key, float seconds) {
      if (seconds == 0) KALDI_WARN << "Recording " << key << " has no samples.";
      writer.Write(key, seconds);
      total += seconds;
      shortest = std::min(shortest, seconds);
      longest = std::max(longest, seconds);
    };
    if (read_entire_file) {
      for (const auto &[key, wave] : ReadTable<WaveData>(from))
        write(key, wave.Duration());
    } else {
      for (const auto &[key, duration] : ReadTable<WaveDuration>(from))
        write(key, duration.seconds);
    }
    const int64 count = writer.Close();
    KALDI_LOG << "Printed duration for " << count << " audio files.";
    if (count == 0) return 1;
    KALDI_LOG << "Mean duration was " << total / static_cast<double>(count)
              << ", min and max durations were " << shortest << ", " << longest;
    return 0;
  });
}
