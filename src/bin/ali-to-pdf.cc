
#include "hmm/transition-model.h"
#include "util/convert-table.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Replaces the transition ids of alignments by pdfs.

Usage: ali-to-pdf [options] <model> <alignments-rspecifier> \
         <pdfs-wspecifier>
 e.g.: ali-to-pdf final.mdl ark:ali.ark ark,t:-
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    ParseOptions po(kUsage);
    const auto [model_file, from, to] = po.Positional<3>(argc, argv);
    const auto model = ReadKaldiObject<TransitionModel>(model_file);
    const int64 count =
        ConvertTable<std::vector<int32>>(from, to, [&](std::vector<int32> ids) {
          for (int32 &id : ids) id = model.TransitionIdToPdf(id);
          return ids;
        });
    KALDI_LOG << "Converted " << count << " alignments to pdf sequences.";
    return 0;
  });
}
