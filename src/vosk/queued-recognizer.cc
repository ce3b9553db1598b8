#include "vosk/queued-recognizer.h"

#include <deque>
#include <mutex>

#include "recognizer/vosk-results.h"
#include "vosk/nlsml.h"

namespace kaldi {
inline namespace cortado {

namespace {

using Lock = std::lock_guard<std::mutex>;

RecognizerOptions QueuedOptions(float sample_rate) {
  RecognizerOptions options;
  options.sample_rate = sample_rate;
  options.reset_on_endpoint = true;
  options.wants_partials = false;
  return options;
}

double MeanConfidence(const std::vector<RecognizedWord> &words) {
  double mean = 0;
  for (const RecognizedWord &word : words)
    mean += word.confidence / static_cast<double>(words.size());
  return mean;
}

}  // namespace

struct QueuedRecognizer::Results {
  void Take(const Heard &heard, bool as_nlsml) {
    const Lock lock(mutex);
    --num_pending;
    for (const RecognizedSegment &segment : heard.segments)
      if (!segment.error.empty())
        KALDI_LOG_AT(kLogError) << segment.error;
      else if (as_nlsml)
        texts.push_back(
            Nlsml({{segment.text, MeanConfidence(segment.words), {}}}));
      else
        texts.push_back(VoskResult(segment, true));
  }

  std::mutex mutex;
  std::deque<std::string> texts;
  int32 num_pending = 0;
};

QueuedRecognizer::QueuedRecognizer(std::shared_ptr<RecognizerModel> model,
                                   float sample_rate)
    : recognizer_(std::move(model), QueuedOptions(sample_rate)),
      results_(std::make_shared<Results>()) {}

void QueuedRecognizer::Accept(std::vector<float> samples, Ending ending) {
  recognizer_.Queue(
      std::move(samples), ending,
      [results = results_, as_nlsml = wants_nlsml_](const Heard &heard) {
        results->Take(heard, as_nlsml);
      });
  const Lock lock(results_->mutex);
  ++results_->num_pending;
}

int32 QueuedRecognizer::NumPendingChunks() const {
  const Lock lock(results_->mutex);
  return results_->num_pending;
}

const char *QueuedRecognizer::Front() {
  const Lock lock(results_->mutex);
  found_none_ = results_->texts.empty();
  return found_none_ ? "" : results_->texts.front().c_str();
}

void QueuedRecognizer::Pop() {
  const Lock lock(results_->mutex);
  if (!std::exchange(found_none_, false) && !results_->texts.empty())
    results_->texts.pop_front();
}

}  // namespace cortado
}  // namespace kaldi
