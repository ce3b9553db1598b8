#include "recipe/extractor-trainer.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Trains an extractor for ivector-extract-online2, with all its iterations, on
many threads. The features are those before normalisation and splicing. It
keeps their sums on disk: 4 bytes for each utterance, Gaussian and dimension.

Usage: ivector-extractor-train [options] <global-cmvn-stats> <transform> \
         <ubm> <feats-rspecifier> <extractor-out>
 e.g.: ivector-extractor-train --num-threads=8 --left-context=3 \
         --right-context=3 global_cmvn.stats final.mat final.dubm \
         scp:feats.scp final.ie
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    IvectorFrontEnd front_end;
    ExtractorTrainerOptions options;
    ParseOptions po(kUsage);
    front_end.cmvn.Register(&po);
    front_end.splice.Register(&po);
    options.Register(&po);
    const auto [cmvn_file, transform_file, ubm_file, feats, to] =
        po.Positional<5>(argc, argv);
    front_end.global_stats = ReadGlobalCmvnStats(cmvn_file);
    front_end.cmvn.Check();
    front_end.splice.Check();
    ReadKaldiObject(transform_file, &front_end.transform);
    const auto ubm = ReadKaldiObject<DiagGmm>(ubm_file);
    WriteKaldiObject(TrainOnlineExtractor(options, front_end, ubm, feats), to,
                     /*binary=*/true);
    return 0;
  });
}
