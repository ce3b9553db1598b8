// OpenAI's /v1/audio/transcriptions, apart from its transport.

#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "recognizer/transcriber.h"
#include "server/form-data.h"
#include "server/refusal.h"
#include "server/server-options.h"

namespace kaldi {
inline namespace cortado {

struct Document {
  std::string content_type, text;
};

Document OpenAiError(const Refusal &refusal);

// What a client does wrong throws a Refusal.
class OpenAiUpload {
 public:
  // `options` must outlive this object.
  explicit OpenAiUpload(const ServerOptions &options) : options_(options) {}

  // The job has a channel, but no on_done. It borrows `body` and this object.
  TranscriptionJob MakeJob(std::shared_ptr<RecognizerModel> model,
                           std::string_view content_type,
                           std::string_view body);
  // From any thread. The job then soon ends, with an error.
  void Cancel() { is_cancelled_ = true; }
  Document Answer(const std::vector<RecognizedSegment> &segments) const;

 private:
  // Returns the file.
  FormPart ReadForm(std::string_view content_type, std::string_view body);
  void TakeField(const std::string &name, const std::string &value);
  std::string VerboseJson(const std::vector<RecognizedSegment> &segments,
                          const std::string &text) const;

  const ServerOptions &options_;
  std::string format_ = "json", language_ = options_.language;
  std::vector<std::string> keywords_;
  bool wants_words_ = false, wants_segments_ = false;
  std::atomic<bool> is_cancelled_{false};
  double seconds_ = 0;
};

}  // namespace cortado
}  // namespace kaldi
