
#include "hmm/posterior.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"
#include "util/text-utils.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Multiplies posteriors by a number, or by each utterance's number from a table.

Usage: scale-post [options] <posteriors-rspecifier> <scale|scale-rspecifier> \
         <posteriors-wspecifier>
 e.g.: scale-post ark:post.ark 0.1 ark:scaled.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    const auto [from, scale_text, to] = po.Positional<3>(argc, argv);
    SequentialTableReader<Posterior> reader(from);
    float scale = 1;
    RandomAccessTableReader<float> scales(
        ParseNumber(scale_text, &scale) ? "" : scale_text);
    TableWriter<Posterior> writer(to);
    for (auto &[key, post] : reader) {
      if (scales.IsOpen() && !scales.HasKey(key)) {
        KALDI_WARN << "Skipping " << key << ", which has no scale in "
                   << scale_text;
        continue;
      }
      if (scales.IsOpen()) scale = scales.Value(key);
      for (auto &frame : post) {
        if (scale == 0) frame.clear();
        for (auto &entry : frame) entry.second *= scale;
      }
      writer.Write(key, post);
    }
    const int64 num_done = writer.Close();
    KALDI_LOG << "Done " << num_done << " posteriors.";
    return num_done > 0 ? 0 : 1;
  });
}
