#include "cudapipeline/feature-reader.h"

namespace kaldi {
inline namespace cortado {

namespace {

// Hours of features: what a pipe delivers while a GPU starts.
constexpr size_t kQueuedFeatureBytes = size_t{160} << 20;

}  // namespace

FeatureReader::FeatureReader(const std::string &rspecifier,
                             const nnet3::IvectorTableOptions &ivectors,
                             const nnet3::Nnet &nnet,
                             std::function<void()> on_skip)
    : tables_(ivectors, nnet),
      ivector_period_(std::max(1, ivectors.online_ivector_period)),
      on_skip_(std::move(on_skip)),
      queue_(kQueuedFeatureBytes),
      thread_(std::async(std::launch::async, [this, rspecifier] {
        try {
          Read(rspecifier);
          queue_.Close();
        } catch (...) {
          queue_.Close(std::current_exception());
        }
      })) {}

void FeatureReader::Read(const std::string &rspecifier) {
  for (auto &[key, frames] : ReadTable<Matrix<float>>(rspecifier)) {
    const Matrix<float> *const ivectors = tables_.Find(key, frames.NumRows());
    if (ivectors == nullptr) {
      on_skip_();
      continue;
    }
    tables_.CheckInputs(key, frames, *ivectors);
    tables_.RowAt(key, *ivectors, frames.NumRows() - 1);  // throws if too few
    const size_t bytes =
        sizeof(Recording) +
        sizeof(float) * (frames.Elements().size + ivectors->Elements().size);
    Recording recording{key, {}};
    recording.features = {std::move(frames), *ivectors, ivector_period_};
    if (!queue_.Push(std::move(recording), bytes)) return;
  }
}

}  // namespace cortado
}  // namespace kaldi
