#include "feat/paired-tables.h"
#include "nnet3train/xvector-examples.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;
using namespace kaldi::nnet3;

constexpr const char *kUsage = R"(
Cuts utterances into examples for training an x-vector network. Each line of
<ranges> is one example:
  utterance archive any-number first-frame num-frames speaker
Archives, frames and speakers count from 0.

Usage: nnet3-xvector-get-egs [options] <ranges> <feats-rspecifier> \
         <egs-wspecifier>...
 e.g.: nnet3-xvector-get-egs --num-pdfs=251 ranges.1 scp:feats.scp \
         ark:egs.1.ark ark:egs.2.ark
)";

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    bool compress = true;
    int32 num_speakers = -1;
    ParseOptions po(kUsage);
    po.Register("compress", &compress, "Compress the features, which is lossy");
    po.Register("num-pdfs", &num_speakers, "The number of speakers; required");
    const std::vector<std::string> args = po.Arguments(argc, argv, 3, argc + 3);
    if (num_speakers < 1)
      KALDI_ERR << "Give the number of speakers with --num-pdfs.";
    const auto ranges =
        ReadSpeakerChunks(args[0], po.NumArgs() - 2, num_speakers);
    std::vector<TableWriter<NnetExample>> writers(args.begin() + 2, args.end());
    const UtteranceCounts counts = ForEachUtterance(
        args[1], [&](const std::string &key, const Matrix<float> &feats) {
          const auto found = ranges.find(key);
          if (found == ranges.end()) {
            KALDI_WARN << "Skipping utterance " << key << ", which is not in "
                       << args[0];
            return false;
          }
          for (const SpeakerChunk &chunk : found->second) {
            if (chunk.num_frames > feats.NumRows()) {
              KALDI_WARN << "Skipping a chunk of " << chunk.num_frames
                         << " frames, since utterance " << key << " has only "
                         << feats.NumRows() << '.';
              continue;
            }
            std::string name = key;
            for (const int32 part :
                 {chunk.first_frame, chunk.num_frames, chunk.speaker})
              name += '-' + std::to_string(part);
            writers[chunk.archive].Write(
                name, XvectorExample(feats, chunk, num_speakers, compress));
          }
          return true;
        });
    int64 num_written = 0;
    for (TableWriter<NnetExample> &writer : writers)
      num_written += writer.Close();
    KALDI_LOG << "Finished generating examples, successfully processed "
              << counts.done << " feature files, wrote " << num_written
              << " examples; " << counts.skipped << " files had errors.";
    return num_written > 0 && counts.skipped <= counts.done ? 0 : 1;
  });
}
