#include <algorithm>

#include "capi/cortado.h"
#include "capi/flags.h"
#include "capi/guard.h"
#include "capi/numbered-streams.h"
#include "device/cu-device.h"

using namespace kaldi;

struct cortado_recognizer {
  // Starts a call that gives something.
  void Reclaim() {
    word_lists.clear();
    strings.clear();
  }

  // They are valid while `words` are, and until Reclaim().
  const cortado_word *Lend(const std::vector<RecognizedWord> &words) {
    std::vector<cortado_word> &lent = word_lists.emplace_back();
    for (const RecognizedWord &word : words)
      lent.push_back(
          {word.word.c_str(), word.start, word.end, word.confidence});
    return lent.data();
  }

  NumberedStreams streams;
  RecognizedSegment taken = {};
  std::vector<cortado_alternative> alternatives = {};
  std::deque<std::vector<cortado_word>> word_lists = {};
  std::vector<const char *> strings = {};
};

namespace {

static_assert(CORTADO_CPU == RecognizerModel::kCpu &&
              CORTADO_BEST_DEVICE == RecognizerModel::kBestDevice &&
              CORTADO_MIX_CHANNELS == kMixOfChannels &&
              CORTADO_FIRST_CHANNEL == TranscriptionJob::kFirstChannel);

template <typename T>
int64_t Count(const T &items) {
  return static_cast<int64_t>(items.size());
}

RecognizerOptions OptionsOf(const cortado_stream_options &given) {
  RecognizerOptions options;
  for (const char *const *phrase = given.phrases; phrase && *phrase; ++phrase)
    options.phrases.emplace_back(*phrase);
  for (const cortado_boost *one = given.boosts; one && one->word; ++one)
    options.boosts.emplace_back(one->word, one->boost);
  if (given.lm_weight) options.lm_weight = *given.lm_weight;
  options.max_alternatives = given.max_alternatives;
  options.wants_partial_words = given.wants_partial_words != 0;
  options.wants_lattices = true;
  return options;
}

}  // namespace

int cortado_recognizer_create(const char *folder, const char *const *flags,
                              int32_t card, cortado_recognizer **recognizer) {
  return GuardGpu(__func__, {folder, recognizer}, [&] {
    *recognizer = new cortado_recognizer{NumberedStreams(
        RecognizerModel::Load(folder, {{}, NamesAndValues(flags)}, card))};
  });
}

int cortado_recognizer_describe(const cortado_recognizer *recognizer,
                                cortado_recognizer_info *info) {
  return Guard(__func__, {recognizer, info}, [&] {
    const RecognizerModel &model = recognizer->streams.Model();
    *info = {
        model.OnGpu() ? CuDevice::Instantiate().ActiveGpuId() : CORTADO_CPU,
        model.Folder().models->transitions.NumPdfs(), model.SampleRate()};
  });
}

int cortado_recognizer_watch(cortado_recognizer *recognizer,
                             const volatile sig_atomic_t *stop) {
  return Guard(__func__, {recognizer},
               [&] { recognizer->streams.Watch(stop); });
}

void cortado_recognizer_destroy(cortado_recognizer *recognizer) {
  GuardGpu(__func__, {}, [&] { delete recognizer; });
}

int cortado_stream_open(cortado_recognizer *recognizer, uint64_t *stream) {
  cortado_stream_options options = {};
  options.channel = CORTADO_FIRST_CHANNEL;
  return cortado_stream_open_with(recognizer, &options, stream);
}

int cortado_stream_open_with(cortado_recognizer *recognizer,
                             const cortado_stream_options *options,
                             uint64_t *stream) {
  return GuardGpu(__func__, {recognizer, options, stream}, [&] {
    if (options->channel < CORTADO_FIRST_CHANNEL)
      KALDI_ERR << "The channel is " << options->channel << "; count from 0.";
    *stream = recognizer->streams.Open(OptionsOf(*options), options->channel);
  });
}

int cortado_stream_close(cortado_recognizer *recognizer, uint64_t stream) {
  return GuardGpu(__func__, {recognizer},
                  [&] { recognizer->streams.Close(stream); });
}

int cortado_recognizer_feed(cortado_recognizer *recognizer,
                            const cortado_audio_chunk *chunks, int32_t count) {
  return GuardGpu(__func__, {recognizer, chunks}, [&] {
    std::deque<NumberedStreams::Chunk> batch;
    for (const cortado_audio_chunk &chunk : Span(chunks, std::max(count, 0))) {
      if (chunk.num_samples < 0 || (chunk.num_samples > 0 && !chunk.samples))
        KALDI_ERR << "The chunk of stream " << chunk.stream
                  << " has no samples where it says it has "
                  << chunk.num_samples << ".";
      batch.push_back({chunk.stream,
                       {StreamInput::kAudio,
                        {chunk.samples, static_cast<size_t>(chunk.num_samples)},
                        chunk.sample_rate}});
      batch.back().input.is_last = chunk.is_last != 0;
    }
    recognizer->streams.Feed(std::move(batch));
  });
}

int cortado_recognizer_feed_scores(cortado_recognizer *recognizer,
                                   const cortado_score_chunk *chunks,
                                   int32_t count, int on_device,
                                   void *cuda_stream) {
  return GuardGpu(__func__, {recognizer, chunks}, [&] {
    if (on_device && !recognizer->streams.Model().OnGpu())
      KALDI_ERR << "The scores are on a GPU but the recognizer is not; move "
                   "them to the host.";
    std::deque<NumberedStreams::Chunk> batch;
    for (const cortado_score_chunk &chunk : Span(chunks, std::max(count, 0))) {
      if (chunk.num_frames < 0 ||
          (chunk.num_frames > 0 &&
           (!chunk.scores || chunk.frame_step < chunk.num_pdfs)))
        KALDI_ERR
            << "The scores of stream " << chunk.stream
            << " are absent, or their frames overlap; make them contiguous.";
      batch.push_back({chunk.stream, {StreamInput::kScores}});
      StreamInput &input = batch.back().input;
      input.frames = {chunk.scores, chunk.num_frames, chunk.num_pdfs,
                      chunk.frame_step};
      input.on_device = on_device != 0;
      input.is_last = chunk.is_last != 0;
    }
    std::optional<Event> written;
    if (on_device)
      written.emplace().Record(static_cast<StreamHandle>(cuda_stream));
    recognizer->streams.Feed(std::move(batch), written ? &*written : nullptr);
  });
}

int cortado_recognizer_feed_files(cortado_recognizer *recognizer,
                                  const uint64_t *streams,
                                  const char *const *filenames, int32_t count) {
  return GuardGpu(__func__, {recognizer, streams, filenames}, [&] {
    for (int32 i = 0; i < count; ++i)
      if (!filenames[i]) KALDI_ERR << "File " << i << " is a null pointer.";
    recognizer->streams.FeedFiles(Span(streams, std::max(count, 0)), filenames);
  });
}

int cortado_stream_partial(cortado_recognizer *recognizer, uint64_t stream,
                           const char **text) {
  return Guard(__func__, {recognizer, text},
               [&] { *text = recognizer->streams.At(stream).partial.c_str(); });
}

int cortado_stream_partial_words(cortado_recognizer *recognizer,
                                 uint64_t stream, const cortado_word **words,
                                 int64_t *count) {
  return Guard(__func__, {recognizer, words, count}, [&] {
    const NumberedStream &found = recognizer->streams.At(stream);
    recognizer->Reclaim();
    *words = recognizer->Lend(found.partial_words);
    *count = Count(found.partial_words);
  });
}

int cortado_stream_unknown_words(cortado_recognizer *recognizer,
                                 uint64_t stream, const char *const **words,
                                 int64_t *count) {
  return Guard(__func__, {recognizer, words, count}, [&] {
    recognizer->Reclaim();
    for (const std::string &word : recognizer->streams.At(stream).unknown_words)
      recognizer->strings.push_back(word.c_str());
    *words = recognizer->strings.data();
    *count = Count(recognizer->strings);
  });
}

int cortado_stream_next_result(cortado_recognizer *recognizer, uint64_t stream,
                               cortado_result *result) {
  return Guard(__func__, {recognizer, result}, [&] {
    std::deque<RecognizedSegment> &results =
        recognizer->streams.At(stream).results;
    recognizer->Reclaim();
    *result = {};
    if (results.empty()) return;
    const RecognizedSegment &segment = recognizer->taken =
        std::move(results.front());
    results.pop_front();
    *result = {segment.text.c_str(),
               segment.error.empty() ? nullptr : segment.error.c_str(),
               segment.start,
               segment.end,
               recognizer->Lend(segment.words),
               Count(segment.words),
               segment.lattice.data(),
               Count(segment.lattice),
               segment.is_last,
               segment.num_narrowings,
               segment.was_cut};
  });
}

int cortado_result_alternatives(cortado_recognizer *recognizer,
                                const cortado_alternative **alternatives,
                                int64_t *count) {
  return Guard(__func__, {recognizer, alternatives, count}, [&] {
    recognizer->alternatives.clear();
    for (const Alternative &one : recognizer->taken.alternatives)
      recognizer->alternatives.push_back({one.text.c_str(), one.score,
                                          recognizer->Lend(one.words),
                                          Count(one.words)});
    *alternatives = recognizer->alternatives.data();
    *count = Count(recognizer->alternatives);
  });
}
