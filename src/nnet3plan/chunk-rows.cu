#include "nnet3plan/chunk-rows.h"

#include "cudamatrix/kernel-pack.h"
#include "device/device-buffer.h"
#include "device/kernel.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

KALDI_HD inline const NnetChunk &ChunkOrLast(Span<const NnetChunk> chunks,
                                             size_t sequence) {
  return chunks[sequence < chunks.size ? sequence : chunks.size - 1];
}

template <int kWidth>
void Scatter(const Stream &stream, MatrixView<const float> batch,
             const float *offsets, Span<const NnetChunk> chunks,
             int32 step_rows, MatrixView<float> output) {
  KALDI_FOR_EACH(
      stream, batch.rows, batch.cols / kWidth, (int32 r, int32 pack) {
        const int32 step = r / step_rows, c = pack * kWidth;
        const auto sequence = static_cast<size_t>(r % step_rows);
        if (sequence >= chunks.size || step >= chunks[sequence].num_outputs)
          return;
        Pack<kWidth> values = Pack<kWidth>::Load(&batch(r, c));
        for (int i = 0; i < kWidth; ++i) values[i] += offsets[c + i];
        values.Store(&output(chunks[sequence].first_output_row + step, c));
      });
}

// A few work items stride over each row of each sequence.
template <bool kToBatch>
void CopyHistories(const Stream &stream, Span<float *const> histories,
                   int32 step_rows, Span<const HistoryRow> host_rows) {
  const DeviceBuffer<HistoryRow> buffer(stream, host_rows, "network histories");
  const HistoryRow *rows = buffer.Data();
  const int32 width = stream.OnGpu() ? 64 : 1;
  KALDI_FOR_EACH(
      stream, static_cast<int32>(host_rows.size) * step_rows, width,
      (int32 item, int32 thread) {
        const HistoryRow row = rows[item / step_rows];
        const auto sequence = static_cast<size_t>(item % step_rows);
        float *const in_batch = row.first_sequence + sequence * row.stride;
        float *const kept =
            histories[sequence < histories.size ? sequence
                                                : histories.size - 1] +
            row.offset;
        for (int32 c = thread; c < row.cols; c += width)
          (kToBatch ? in_batch : kept)[c] = (kToBatch ? kept : in_batch)[c];
      });
}

}  // namespace

void GatherHistories(const Stream &stream, Span<float *const> histories,
                     int32 step_rows, Span<const HistoryRow> rows) {
  CopyHistories<true>(stream, histories, step_rows, rows);
}

void ScatterHistories(const Stream &stream, Span<const HistoryRow> rows,
                      Span<float *const> histories) {
  CopyHistories<false>(stream, histories, static_cast<int32>(histories.size),
                       rows);
}

void GatherChunkFrames(const Stream &stream, MatrixView<const float> features,
                       Span<const NnetChunk> chunks, int32 first_time,
                       int32 step_rows, MatrixView<float> batch) {
  KALDI_FOR_EACH(
      stream, batch.rows, batch.cols, (int32 r, int32 c) {
        const NnetChunk &chunk = ChunkOrLast(chunks, r % step_rows);
        const int32 frame = chunk.first_frame + first_time + r / step_rows,
                    last = chunk.num_feature_rows - 1;
        batch(r, c) =
            features(chunk.first_feature_row + (frame < 0      ? 0
                                                : frame > last ? last
                                                               : frame),
                     c);
      });
}

void GatherChunkIvectors(const Stream &stream, MatrixView<const float> ivectors,
                         Span<const NnetChunk> chunks,
                         MatrixView<float> batch) {
  KALDI_FOR_EACH(
      stream, batch.rows, batch.cols, (int32 r, int32 c) {
        batch(r, c) = ivectors(ChunkOrLast(chunks, r).ivector_row, c);
      });
}

void ScatterChunkOutputs(const Stream &stream, MatrixView<const float> batch,
                         const float *offsets, Span<const NnetChunk> chunks,
                         int32 step_rows, MatrixView<float> output) {
  (HoldsWidePacks(batch) && HoldsWidePacks(output)
       ? Scatter<4>
       : Scatter<1>)(stream, batch, offsets, chunks, step_rows, output);
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
