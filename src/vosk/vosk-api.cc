// The functions of Vosk's vosk_api.h. docs/vosk.md says how they differ.

#include <atomic>
#include <cstring>
#include <filesystem>
#include <mutex>

#include "vosk/api-call.h"
#include "vosk/polled-recognizer.h"
#include "vosk/process-owned.h"
#include "vosk/queued-recognizer.h"

using namespace kaldi;

namespace {

std::atomic<int32> card_of_models{RecognizerModel::kCpu};

// Loaded again by a child of fork() that uses it.
class Model {
 public:
  Model(const char *folder, int32 card)
      : folder_(std::filesystem::absolute(folder)), card_(card) {
    Get();
  }

  std::shared_ptr<RecognizerModel> Get() {
    // Vosk has no limit. Idle channels take no memory, but a GPU's decoders do,
    // and by default their number would follow.
    const ModelFlags flags{
        {{"num-channels", "1000000"}, {"cuda-decoder-copy-threads", "2"}}, {}};
    const std::lock_guard<std::mutex> lock(mutex_);
    if (!loaded_ || !loaded_->IsOurs())
      loaded_.emplace(RecognizerModel::Load(folder_, flags, card_));
    return loaded_->Get();
  }

 private:
  const std::string folder_;
  const int32 card_;
  std::mutex mutex_;
  std::optional<ProcessOwned<std::shared_ptr<RecognizerModel>>> loaded_;
};

using Polled = ProcessOwned<PolledRecognizer>;
using Queued = ProcessOwned<QueuedRecognizer>;

template <typename T>
T *NotNull(T *pointer) {
  if (!pointer) KALDI_ERR << "It was given a null pointer.";
  return pointer;
}

template <typename Handle>
auto Use(Handle *handle) -> decltype(handle->Get()) {
  return NotNull(handle)->Get();
}

template <typename Handle>
std::unique_ptr<Handle> NewRecognizer(Model *model, float sample_rate) {
  if (!(sample_rate > 0))
    KALDI_ERR << "The sample rate is " << sample_rate << "; give the audio's.";
  return std::make_unique<Handle>(Use(model), sample_rate);
}

// `length` counts elements of `data`, which need not be aligned for samples.
template <typename Sample, typename Element>
std::vector<float> Samples(const Element *data, int length) {
  if (length < 0) KALDI_ERR << "The length is " << length << ", below 0.";
  std::vector<Sample> samples(length * sizeof(Element) / sizeof(Sample));
  if (!samples.empty())
    std::memcpy(samples.data(), NotNull(data), samples.size() * sizeof(Sample));
  return {samples.begin(), samples.end()};
}

template <typename Sample, typename Element>
int Accept(const char *function, Polled *recognizer, const Element *data,
           int length) {
  return Try(function, -1, [&] {
    return Use(recognizer).Accept(Samples<Sample>(data, length));
  });
}

std::nullptr_t Unsupported(const char *function, const char *what) {
  KALDI_LOG_AT(kLogError) << function << ": Cortado does not support " << what
                          << "; for them, use Vosk's own library.";
  return nullptr;
}

constexpr const char *kSpeakers = "speaker models";
constexpr const char *kProcessors = "text processors";

}  // namespace

extern "C" {

void vosk_set_log_level(int level) { SetVerboseLevel(level); }

void vosk_gpu_init() { card_of_models = RecognizerModel::kBestDevice; }
// Any thread may always use the GPU.
void vosk_gpu_thread_init() {}

Model *vosk_model_new(const char *folder) {
  return Try<Model *>(__func__, nullptr, [&] {
    return new Model(NotNull(folder), card_of_models);
  });
}

void vosk_model_free(Model *model) { delete model; }

int vosk_model_find_word(Model *model, const char *word) {
  return Try(__func__, -1, [&] { return Use(model)->FindWord(NotNull(word)); });
}

Polled *vosk_recognizer_new(Model *model, float sample_rate) {
  return Try<Polled *>(__func__, nullptr, [&] {
    return NewRecognizer<Polled>(model, sample_rate).release();
  });
}

Polled *vosk_recognizer_new_grm(Model *model, float sample_rate,
                                const char *grammar) {
  return Try<Polled *>(__func__, nullptr, [&] {
    auto recognizer = NewRecognizer<Polled>(model, sample_rate);
    recognizer->Get().SetGrammar(NotNull(grammar));
    return recognizer.release();
  });
}

void vosk_recognizer_free(Polled *recognizer) { delete recognizer; }

void vosk_recognizer_set_grm(Polled *recognizer, const char *grammar) {
  Try(__func__, [&] { Use(recognizer).SetGrammar(NotNull(grammar)); });
}

void vosk_recognizer_set_max_alternatives(Polled *recognizer, int count) {
  Try(__func__, [&] { Use(recognizer).SetMaxAlternatives(count); });
}

void vosk_recognizer_set_words(Polled *recognizer, int wanted) {
  Try(__func__, [&] { Use(recognizer).SetWords(wanted != 0); });
}

void vosk_recognizer_set_partial_words(Polled *recognizer, int wanted) {
  Try(__func__, [&] { Use(recognizer).SetPartialWords(wanted != 0); });
}

void vosk_recognizer_set_nlsml(Polled *recognizer, int wanted) {
  Try(__func__, [&] { Use(recognizer).SetNlsml(wanted != 0); });
}

void vosk_recognizer_set_endpointer_mode(Polled *recognizer, int mode) {
  Try(__func__, [&] { Use(recognizer).SetEndpointerMode(mode); });
}

void vosk_recognizer_set_endpointer_delays(Polled *recognizer,
                                           float first_silence,
                                           float last_silence, float longest) {
  Try(__func__, [&] {
    Use(recognizer).SetEndpointerDelays(first_silence, last_silence, longest);
  });
}

int vosk_recognizer_accept_waveform(Polled *recognizer, const char *data,
                                    int length) {
  return Accept<int16>(__func__, recognizer, data, length);
}

int vosk_recognizer_accept_waveform_s(Polled *recognizer, const int16 *data,
                                      int length) {
  return Accept<int16>(__func__, recognizer, data, length);
}

int vosk_recognizer_accept_waveform_f(Polled *recognizer, const float *data,
                                      int length) {
  return Accept<float>(__func__, recognizer, data, length);
}

const char *vosk_recognizer_partial_result(Polled *recognizer) {
  return Try(__func__, PolledRecognizer::kNoText,
             [&] { return Use(recognizer).PartialResult(); });
}

const char *vosk_recognizer_result(Polled *recognizer) {
  return Try(__func__, PolledRecognizer::kNoText,
             [&] { return Use(recognizer).End(Ending::kSegment); });
}

const char *vosk_recognizer_final_result(Polled *recognizer) {
  return Try(__func__, PolledRecognizer::kNoText,
             [&] { return Use(recognizer).End(Ending::kStream); });
}

void vosk_recognizer_reset(Polled *recognizer) {
  Try(__func__, [&] { Use(recognizer).End(Ending::kSegment); });
}

Model *vosk_batch_model_new(const char *folder) {
  return Try<Model *>(__func__, nullptr, [&] {
    return new Model(NotNull(folder), RecognizerModel::kBestDevice);
  });
}

void vosk_batch_model_free(Model *model) { delete model; }

void vosk_batch_model_wait(Model *model) {
  Try(__func__, [&] { Use(model)->WaitUntilIdle(); });
}

Queued *vosk_batch_recognizer_new(Model *model, float sample_rate) {
  return Try<Queued *>(__func__, nullptr, [&] {
    return NewRecognizer<Queued>(model, sample_rate).release();
  });
}

void vosk_batch_recognizer_free(Queued *recognizer) { delete recognizer; }

void vosk_batch_recognizer_set_nlsml(Queued *recognizer, int wanted) {
  Try(__func__, [&] { Use(recognizer).SetNlsml(wanted != 0); });
}

void vosk_batch_recognizer_accept_waveform(Queued *recognizer, const char *data,
                                           int length) {
  Try(__func__, [&] {
    Use(recognizer).Accept(Samples<int16>(data, length), Ending::kNone);
  });
}

void vosk_batch_recognizer_finish_stream(Queued *recognizer) {
  Try(__func__, [&] { Use(recognizer).Accept({}, Ending::kStream); });
}

const char *vosk_batch_recognizer_front_result(Queued *recognizer) {
  return Try(__func__, "", [&] { return Use(recognizer).Front(); });
}

void vosk_batch_recognizer_pop(Queued *recognizer) {
  Try(__func__, [&] { Use(recognizer).Pop(); });
}

int vosk_batch_recognizer_get_pending_chunks(Queued *recognizer) {
  return Try(__func__, 0, [&] { return Use(recognizer).NumPendingChunks(); });
}

void *vosk_spk_model_new(const char *) {
  return Unsupported(__func__, kSpeakers);
}
void vosk_spk_model_free(void *) {}
Polled *vosk_recognizer_new_spk(Model *, float, void *) {
  return Unsupported(__func__, kSpeakers);
}
void vosk_recognizer_set_spk_model(Polled *, void *) {
  Unsupported(__func__, kSpeakers);
}

void *vosk_text_processor_new(const char *, const char *) {
  return Unsupported(__func__, kProcessors);
}
void vosk_text_processor_free(void *) {}
char *vosk_text_processor_itn(void *, const char *) {
  return Unsupported(__func__, kProcessors);
}

}  // extern "C"
