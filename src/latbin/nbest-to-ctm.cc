
#include "lat/ctm.h"
#include "lat/lattice-paths.h"
#include "lat/lattice-tables.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Writes the word times of lattices of one path, which lattice-align-words has
aligned, as CTM with word ids.

Usage: nbest-to-ctm [options] <aligned-lattice-rspecifier> <ctm-wxfilename>
 e.g.: nbest-to-ctm --frame-shift=0.03 ark:aligned.ark 1.ctm
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    CtmFormat format;
    bool print_silence = false;
    ParseOptions po(kUsage);
    po.Register("frame-shift", &format.frame_shift,
                "Seconds from one frame to the next");
    po.Register("precision", &format.time_digits,
                "Decimal places of the times");
    po.Register("print-silence", &print_silence,
                "Also list silences, as word 0");
    const auto [from, to] = po.Positional<2>(argc, argv);
    CheckCtmDigits("--precision", format.time_digits);
    if (!po.WasGiven("precision")) {
      if (format.frame_shift <= 0.01f)
        format.time_digits = 3;  // as Kaldi prints
      format.FitTimeDigits();
    }
    Output output(CheckedCtmName(to));
    const LatticeCounts counts =
        ForEachLattice(from, [&](const std::string &key, FlatLattice *lattice) {
          if (!HasPaths(key, *lattice)) return false;
          for (const auto &[word, first, length] : WordTimes(*lattice)) {
            if (word != 0 || print_silence)
              output.Stream() << CtmLine(format, key, {first, first + length},
                                         std::to_string(word));
          }
          return true;
        });
    output.Close();
    return counts.Report();
  });
}
