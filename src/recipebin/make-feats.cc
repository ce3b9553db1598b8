#include "recipe/corpus-features.h"
#include "util/kaldi-table.h"
#include "util/parse-options.h"
#include "util/program.h"
#include "util/return-memory.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Reads the audio of a wav.scp and computes its features, on many threads.

Usage: make-feats [options] <wav-scp> <feats-wspecifier>
 e.g.: make-feats --num-threads=8 --feature-config=conf/mfcc.conf \
         data/train/wav.scp ark,scp:feats.ark,feats.scp
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    KeepFreedMemoryUpTo();
    CorpusFeatureOptions options;
    std::string durations_table, lengths_table;
    ParseOptions po(kUsage);
    options.Register(&po);
    po.Register("write-utt2dur", &durations_table,
                "Table to write each utterance's seconds to");
    po.Register("write-num-frames", &lengths_table,
                "Table to write each utterance's frames to");
    const auto [wav_scp, to] = po.Positional<2>(argc, argv);
    const CorpusFeatures features(options, wav_scp);

    TableWriter<GeneralMatrix> writer(to);
    TableWriter<float> durations(durations_table);
    TableWriter<int32> lengths(lengths_table);
    features.Compute([&](const UtteranceFeatures &utterance) {
      writer.Write(utterance.key, utterance.matrix);
      durations.Write(utterance.key, utterance.seconds);
      lengths.Write(utterance.key, utterance.matrix.NumRows());
    });
    durations.Close();
    lengths.Close();
    const int64 num_done = writer.Close();
    KALDI_LOG << "Done " << num_done << " utterances.";
    return num_done > 0 ? 0 : 1;
  });
}
