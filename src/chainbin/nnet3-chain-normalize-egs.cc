
#include "chain/make-supervision.h"
#include "nnet3train/nnet-chain-example.h"
#include "util/entry-context.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;
using namespace kaldi::nnet3;

constexpr const char *kUsage = R"(
Gives the paths of chain examples the costs that they have in the denominator
graph. Do this once.

Usage: nnet3-chain-normalize-egs [options] <normalization-fst> \
         <egs-rspecifier> <egs-wspecifier>
 e.g.: nnet3-chain-normalize-egs normalization.fst ark:raw.ark ark:cegs.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    float scale = 1;
    ParseOptions po(kUsage);
    po.Register("normalization-fst-scale", &scale,
                "Multiplies the costs of the normalisation graph");
    const auto [fst_file, from, to] = po.Positional<3>(argc, argv);
    const FlatFst normalization = chain::ReadNormalizationFst(fst_file, scale);
    TableWriter<NnetChainExample> writer(to);
    int64 num_failed = 0;
    for (auto &entry : ReadTable<NnetChainExample>(from)) {
      bool has_paths = true;
      WithEntryContext("Example", entry.first, from, [&] {
        for (NnetChainSupervision &output : entry.second.outputs)
          has_paths &= chain::Normalize(normalization, &output.supervision);
      });
      if (has_paths) {
        writer.Write(entry.first, entry.second);
      } else {
        KALDI_WARN << "Dropping example " << entry.first
                   << ", since the denominator graph has none of its paths.";
        ++num_failed;
      }
    }
    const int64 num_written = writer.Close();
    KALDI_LOG << "Added normalization to " << num_written
              << " egs; had errors on " << num_failed;
    return num_written > 0 ? 0 : 1;
  });
}
