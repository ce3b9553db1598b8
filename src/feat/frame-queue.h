#pragma once

#include <algorithm>
#include <vector>

#include "base/kaldi-error.h"
#include "matrix/matrix-view.h"

namespace kaldi {
inline namespace cortado {

// The recent frames of an utterance, numbered from its start.
class FrameQueue {
 public:
  explicit FrameQueue(int32 dim) : dim_(dim) {}

  // The frames held are First() to End() - 1.
  int32 First() const { return first_; }
  int32 End() const { return end_; }

  void Append(MatrixView<const float> frames) {
    KALDI_ASSERT(frames.rows == 0 || frames.cols == dim_);
    for (int32 r = 0; r < frames.rows; ++r)
      values_.insert(values_.end(), frames.Row(r).begin(), frames.Row(r).end());
    end_ += frames.rows;
  }
  // Valid until the queue changes.
  MatrixView<const float> Frames(int32 first, int32 count) const {
    KALDI_ASSERT(first >= first_ && first + count <= end_);
    return {values_.data() + static_cast<size_t>(first - first_) * dim_, count,
            dim_};
  }
  // Fills `chunk` from frame `begin` on, with the first and the last frame in
  // place of those beyond them. The next chunk must begin where this one ends.
  void TakeChunk(int32 begin, MatrixView<float> chunk) {
    for (int32 r = 0; r < chunk.rows; ++r)
      std::copy_n(Frames(std::clamp(begin + r, 0, end_ - 1), 1).data, dim_,
                  chunk.RowData(r));
    Release(std::min(begin + chunk.rows, end_ - 1));
  }
  // Frames before `frame` are no longer needed. They go once they are half of
  // the queue, so that each value is moved about once.
  void Release(int32 frame) {
    frame = std::min(frame, end_);
    if (frame - first_ <= (end_ - first_) / 2) return;
    values_.erase(values_.begin(),
                  values_.begin() + static_cast<int64>(frame - first_) * dim_);
    first_ = frame;
  }

 private:
  int32 dim_;
  int32 first_ = 0;
  int32 end_ = 0;
  std::vector<float> values_;
};

}  // namespace cortado
}  // namespace kaldi
