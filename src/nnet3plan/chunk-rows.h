// Moves rows between utterances and a time-major batch of chunks. Sequences of
// the batch beyond the last chunk repeat it, and are not written back.

#pragma once

#include "nnet3plan/nnet-forward.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

// `chunks` is in the stream's memory. Step i of the batch is frame
// first_time + i of each chunk.
void GatherChunkFrames(const Stream &stream, MatrixView<const float> features,
                       Span<const NnetChunk> chunks, int32 first_time,
                       int32 step_rows, MatrixView<float> batch);
void GatherChunkIvectors(const Stream &stream, MatrixView<const float> ivectors,
                         Span<const NnetChunk> chunks, MatrixView<float> batch);
// Also adds `offsets` to each row.
void ScatterChunkOutputs(const Stream &stream, MatrixView<const float> batch,
                         const float *offsets, Span<const NnetChunk> chunks,
                         int32 step_rows, MatrixView<float> output);

// One step of a batch's matrix, and where a sequence's row of it lies in that
// sequence's history.
struct HistoryRow {
  float *first_sequence;
  int32 cols, stride;
  int64 offset;
};

// `histories` is in the stream's memory, and `rows` on the host.
void GatherHistories(const Stream &stream, Span<float *const> histories,
                     int32 step_rows, Span<const HistoryRow> rows);
void ScatterHistories(const Stream &stream, Span<const HistoryRow> rows,
                      Span<float *const> histories);

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
