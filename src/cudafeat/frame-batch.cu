#include "cudafeat/frame-batch.h"

#include <limits>

#include "device/kernel.h"

namespace kaldi {
inline namespace cortado {

namespace {

// One work item for each row finds the last utterance that starts by then.
void FindUtterances(const Stream &stream, Span<const FrameRows> utterances,
                    Span<int32> row_utterances) {
  KALDI_FOR_EACH(
      stream, 1, static_cast<int32>(row_utterances.size), (int32, int32 row) {
        int32 low = 0, high = static_cast<int32>(utterances.size);
        while (high - low > 1) {
          const int32 middle = (low + high) / 2;
          (utterances[middle].first <= row ? low : high) = middle;
        }
        row_utterances[row] = low;
      });
}

}  // namespace

FrameBatch::FrameBatch(const Stream &stream,
                       const std::vector<int32> &num_frames) {
  int32 num_rows = 0;
  for (const int32 count : num_frames) {
    KALDI_ASSERT(count >= 0 &&
                 count <= std::numeric_limits<int32>::max() - num_rows);
    utterances_.push_back({num_rows, count});
    num_rows += count;
  }
  device_utterances_ =
      DeviceBuffer<FrameRows>(stream, utterances_, "front end");
  row_utterances_ = DeviceBuffer<int32>(stream, num_rows, "front end");
  FindUtterances(stream, device_utterances_.View(), row_utterances_.View());
}

}  // namespace cortado
}  // namespace kaldi
