// A Recognizer that behaves as Vosk's batch recogniser: it never waits, ends
// segments at endpoints, and keeps their results in a queue.

#pragma once

#include <memory>
#include <vector>

#include "recognizer/recognizer.h"

namespace kaldi {
inline namespace cortado {

class QueuedRecognizer {
 public:
  QueuedRecognizer(std::shared_ptr<RecognizerModel> model, float sample_rate);

  void SetNlsml(bool wanted) { wants_nlsml_ = wanted; }
  void Accept(std::vector<float> samples, Ending ending);
  int32 NumPendingChunks() const;
  // The oldest result, which is valid until it is popped, or "".
  const char *Front();
  // Does nothing after a Front() that found none, since clients then pop
  // regardless, and would lose a result that came in between.
  void Pop();

 private:
  struct Results;
  Recognizer recognizer_;
  // Shared with the replies, which may outlive this object.
  const std::shared_ptr<Results> results_;
  bool wants_nlsml_ = false, found_none_ = false;
};

}  // namespace cortado
}  // namespace kaldi
