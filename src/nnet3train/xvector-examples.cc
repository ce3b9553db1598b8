#include "nnet3train/xvector-examples.h"

#include "util/text-records.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

std::map<std::string, std::vector<SpeakerChunk>> ReadSpeakerChunks(
    const std::string &rxfilename, int32 num_archives, int32 num_speakers) {
  std::map<std::string, std::vector<SpeakerChunk>> chunks;
  ForEachRecord(
      rxfilename, "utterance archive any-number first-frame num-frames speaker",
      [&](const std::vector<std::string> &fields) {
        const auto number = [&](int field, const char *what, int32 low,
                                int32 high) {
          int32 value = 0;
          if (!ParseNumber(fields[field], &value) || value < low ||
              value > high)
            KALDI_ERR << "The " << what << " is " << fields[field]
                      << "; it must be from " << low << " to " << high << '.';
          return value;
        };
        chunks[fields[0]].push_back(
            {number(1, "archive", 0, num_archives - 1),
             number(3, "first frame", 0, INT32_MAX),
             number(4, "number of frames", 1, INT32_MAX),
             number(5, "speaker", 0, num_speakers - 1)});
      });
  return chunks;
}

NnetExample XvectorExample(MatrixView<const float> feats,
                           const SpeakerChunk &chunk, int32 num_speakers,
                           bool compress) {
  KALDI_ASSERT(chunk.num_frames <= feats.rows);
  GeneralMatrix input = Matrix<float>(
      feats.RowRange(std::min(chunk.first_frame, feats.rows - chunk.num_frames),
                     chunk.num_frames));
  if (compress) input.Compress();
  SparseMatrix target(num_speakers);
  const SparseMatrix::Element speaker = {chunk.speaker, 1.0f};
  target.AppendRow({&speaker, 1});
  return {{{"input", 0, std::move(input)}, {"output", 0, std::move(target)}}};
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
