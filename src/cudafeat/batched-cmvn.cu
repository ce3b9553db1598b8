#include "cudafeat/batched-cmvn.h"

#include "device/kernel.h"

namespace kaldi {
inline namespace cortado {

namespace {

// Frames `begin` to `end - 1` of the utterance that starts at `first_row`.
struct Stretch {
  int32 first_row, begin, end;
};

// Shorter stretches give more parallel work, but each sums a window afresh.
std::vector<Stretch> CutIntoStretches(const FrameBatch &batch, int32 window) {
  const int32 length = std::max(64, window / 4);
  std::vector<Stretch> stretches;
  for (const FrameRows rows : batch.Utterances())
    for (int32 begin = 0; begin < rows.count; begin += length)
      stretches.push_back(
          {rows.first, begin, std::min(rows.count, begin + length)});
  return stretches;
}

struct Normalizer {
  Normalizer(const OnlineCmvnOptions &options,
             const DeviceBuffer<double> &global_moments,
             const DeviceBuffer<uint8> &skipped_dims)
      : window(options.cmn_window),
        global_frames(options.global_frames),
        dim(static_cast<int32>(skipped_dims.Size())),
        normalize_variance(options.normalize_variance),
        moments(global_moments.Data()),
        skipped(skipped_dims.Data()) {}

  // Slides the window's sums on to frame `t` of dimension `d`. Returns its
  // normalised value.
  KALDI_HD float Slide(int64 t, int32 d, float value, double removed,
                       double *sum, double *squares) const {
    const double added = value;
    *sum += added - removed;
    *squares += added * added - removed * removed;
    const int32 own = t < window ? static_cast<int32>(t) + 1 : window;
    const double borrowed =
        window - own < global_frames ? window - own : global_frames;
    return skipped[d] ? value
                      : NormalizeByStats(value, *sum + borrowed * moments[d],
                                         *squares + borrowed * moments[dim + d],
                                         own + borrowed, normalize_variance);
  }

  int32 window, global_frames, dim;
  bool normalize_variance;
  const double *moments;
  const uint8 *skipped;
};

}  // namespace

BatchedCmvn::BatchedCmvn(const Stream &stream, const OnlineCmvnOptions &options,
                         const Matrix<double> &global_stats)
    : stream_(stream), options_(options) {
  const int32 dim = global_stats.NumCols() - 1;
  options.Check();
  CheckCmvnStats(global_stats, dim, true);
  Matrix<double> moments(global_stats.View().ColRange(0, dim));
  moments.Scale(1 / global_stats(0, dim));
  std::vector<uint8> skipped = ParseSkippedDims(options.skip_dims, dim);
  if (!options.normalize_mean) skipped.assign(dim, 1);
  global_moments_ = DeviceBuffer<double>(stream, moments.Elements(), "CMVN");
  skipped_ = DeviceBuffer<uint8>(stream, skipped, "CMVN");
}

// One work item slides the window along one dimension of one stretch.
void BatchedCmvn::Normalize(const FrameBatch &batch, MatrixView<const float> in,
                            MatrixView<float> out) const {
  const Normalizer normalizer(options_, global_moments_, skipped_);
  const int32 window = normalizer.window;
  const DeviceBuffer<Stretch> buffer(stream_, CutIntoStretches(batch, window),
                                     "CMVN");
  const Stretch *stretches = buffer.Data();
  KALDI_FOR_EACH(
      stream_, static_cast<int32>(buffer.Size()), in.cols, (int32 s, int32 d) {
        const Stretch stretch = stretches[s];
        double sum = 0, squares = 0;
        for (int32 t = std::max(0, stretch.begin - window); t < stretch.begin;
             ++t) {
          const double value = in(stretch.first_row + t, d);
          sum += value;
          squares += value * value;
        }
        for (int32 t = stretch.begin; t < stretch.end; ++t) {
          const int32 row = stretch.first_row + t;
          out(row, d) = normalizer.Slide(t, d, in(row, d),
                                         t >= window ? in(row - window, d) : 0,
                                         &sum, &squares);
        }
      });
}

// One work item for each dimension of each stream.
void BatchedCmvn::Continue(Span<const Continuation> streams) const {
  const Normalizer normalizer(options_, global_moments_, skipped_);
  const DeviceBuffer<Continuation> buffer(stream_, streams, "CMVN");
  const Continuation *tasks = buffer.Data();
  KALDI_FOR_EACH(
      stream_, static_cast<int32>(streams.size), normalizer.dim,
      (int32 s, int32 d) {
        const Continuation task = tasks[s];
        const int32 window = normalizer.window;
        double sum = task.sums[d], squares = task.sums[normalizer.dim + d];
        for (int64 t = task.first_frame; t < task.first_frame + task.num_frames;
             ++t)
          task.out(t, d) = normalizer.Slide(
              t, d, task.in(t, d), t >= window ? task.in(t - window, d) : 0,
              &sum, &squares);
        task.sums[d] = sum;
        task.sums[normalizer.dim + d] = squares;
      });
}

}  // namespace cortado
}  // namespace kaldi
