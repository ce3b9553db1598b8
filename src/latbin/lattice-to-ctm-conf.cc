
#include "lat/ctm.h"
#include "lat/lattice-tables.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Writes CTM with word ids and confidences, by minimum Bayes risk decoding. For
exact times, pass the lattices through lattice-align-words first. Given
transcripts, it starts from those words.

Usage: lattice-to-ctm-conf [options] <lattice-rspecifier> \
         [<words-rspecifier>] <ctm-wxfilename>
 e.g.: lattice-to-ctm-conf --acoustic-scale=0.1 ark:aligned.ark 1.ctm
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    LatticeScaleOptions scale_options;
    MinimumBayesRiskOptions options;
    CtmFormat format;
    ParseOptions po(kUsage);
    scale_options.RegisterAcoustic(&po);
    scale_options.RegisterInverseAcoustic(&po);
    scale_options.RegisterLm(&po);
    options.Register(&po);
    po.Register("frame-shift", &format.frame_shift,
                "Seconds from one frame to the next");
    po.Register("confidence-digits", &format.confidence_digits,
                "Decimal places of the confidences and times");
    const std::vector<std::string> args = po.Arguments(argc, argv, 2, 3);
    CheckCtmDigits("--confidence-digits", format.confidence_digits);
    format.time_digits = format.confidence_digits;
    const LatticeScales scales = scale_options.Scales();
    RandomAccessTableReader<std::vector<int32>> transcripts(
        args.size() > 2 ? args[1] : "");
    Output output(CheckedCtmName(args.back()));
    double risk = 0.0;
    size_t num_words = 0;
    const LatticeCounts counts = ForEachLattice(
        args[0], [&](const std::string &key, FlatLattice *lattice) {
          if (transcripts.IsOpen() && !transcripts.HasKey(key)) {
            KALDI_WARN << "No transcript for utterance " << key << " in "
                       << args[1];
            return false;
          }
          if (!HasPaths(key, *lattice)) return false;
          ScaleLattice(scales, lattice);
          const MinimumBayesRisk result =
              transcripts.IsOpen()
                  ? MinimumBayesRisk(*lattice, transcripts.Value(key), options)
                  : MinimumBayesRisk(*lattice, options);
          const std::vector<int32> &words = result.GetOneBest();
          for (size_t i = 0; i < words.size(); ++i)
            output.Stream() << CtmLine(format, key, result.GetOneBestTimes()[i],
                                       std::to_string(words[i]),
                                       result.GetOneBestConfidences()[i]);
          risk += result.GetBayesRisk();
          num_words += words.size();
          return true;
        });
    output.Close();
    KALDI_LOG << "Expected " << risk << " errors in " << num_words << " words.";
    return counts.Report();
  });
}
