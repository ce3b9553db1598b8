
#include "hmm/phone-segments.h"
#include "lat/lattice-paths.h"
#include "lat/lattice-tables.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Prints a line for each word or silence of word-aligned paths: the key, the
first frame, the frames, the word and its phones.

Usage: nbest-to-prons [options] <model> <lattice-rspecifier> <text-out>
 e.g.: nbest-to-prons final.mdl ark:aligned.lats prons.txt
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    bool per_phone = false;
    ParseOptions po(kUsage);
    po.Register("print-lengths-per-phone", &per_phone,
                "Print the frames of each phone, separated by commas");
    const auto [model_file, from, to] = po.Positional<3>(argc, argv);
    const auto model = ReadKaldiObject<TransitionModel>(model_file);
    Output output(to);
    const LatticeCounts counts =
        ForEachLattice(from, [&](const std::string &key, FlatLattice *path) {
          TopSortAndTrim(path);
          if (!HasPaths(key, *path)) return false;
          std::vector<PhoneSegment> phones;
          SplitToPhones(model, SummarizePath(*path).alignment, &phones);
          auto phone = phones.begin();
          for (const TimedWord &word : WordTimes(*path)) {
            std::string lengths, ids;
            for (; phone != phones.end() &&
                   phone->first_frame < word.first_frame + word.num_frames;
                 ++phone) {
              lengths += (lengths.empty() ? "" : ",") +
                         std::to_string(phone->num_frames);
              ids += ' ' + std::to_string(phone->phone);
            }
            output.Stream() << key << ' ' << word.first_frame << ' '
                            << (per_phone && !lengths.empty()
                                    ? lengths
                                    : std::to_string(word.num_frames))
                            << ' ' << word.word << ids << '\n';
          }
          return true;
        });
    output.Close();
    return counts.Report();
  });
}
