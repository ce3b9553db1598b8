#include "capi/numbered-streams.h"

#include <set>

namespace kaldi {
inline namespace cortado {

namespace {

// A call can stop between rounds, so one must take well under a second. It has
// a slice of each of several streams. A slice is 1 s at 16 kHz.
constexpr size_t kSliceSamples = 1 << 14, kSliceFrames = 32;
constexpr double kSlicesOnAGpu = 2000, kSlicesForACore = 2;

double NumSlices(const StreamInput &input) {
  return static_cast<double>(input.samples.size) / kSliceSamples +
         static_cast<double>(input.frames.rows) / kSliceFrames;
}

// Takes it from an input that is longer.
StreamInput CutSlice(StreamInput *rest) {
  StreamInput slice = *rest;
  slice.is_last = false;
  if (rest->kind == StreamInput::kAudio) {
    slice.samples = rest->samples.Range(0, kSliceSamples);
    rest->samples =
        rest->samples.Range(kSliceSamples, rest->samples.size - kSliceSamples);
  } else {
    constexpr int32 kRows = kSliceFrames;
    slice.frames = rest->frames.RowRange(0, kRows);
    rest->frames = rest->frames.RowRange(kRows, rest->frames.rows - kRows);
  }
  return slice;
}

}  // namespace

void NumberedStream::Keep(Heard heard) {
  partial = std::move(heard.partial);
  partial_words = std::move(heard.partial_words);
  for (RecognizedSegment &segment : heard.segments) {
    if (segment.is_last) recognizer.reset();
    results.push_back(std::move(segment));
  }
}

uint64 NumberedStreams::Open(RecognizerOptions options, int32 channel) {
  NumberedStream stream;
  stream.recognizer = std::make_unique<Recognizer>(model_, std::move(options));
  stream.unknown_words = stream.recognizer->UnknownWords();
  stream.channel = channel;
  streams_.emplace(++last_number_, std::move(stream));
  return last_number_;
}

NumberedStream &NumberedStreams::At(uint64 number) {
  const auto found = streams_.find(number);
  if (found == streams_.end())
    KALDI_ERR << "There is no stream " << number
              << "; it was never opened, or has been closed.";
  return found->second;
}

void NumberedStreams::CheckCanBeFed(Span<const uint64> numbers) {
  std::set<uint64> seen;
  for (const uint64 number : numbers) {
    if (At(number).has_had_last_chunk)
      KALDI_ERR << "Stream " << number
                << " has had its last chunk; open a new one.";
    if (!seen.insert(number).second)
      KALDI_ERR << "There are two chunks of stream " << number
                << "; feed the second in the next call.";
  }
}

void NumberedStreams::ThrowIfStopped() const {
  if (stop_ && __atomic_load_n(stop_, __ATOMIC_RELAXED))
    KALDI_ERR << "Decoding was stopped.";
}

void NumberedStreams::Feed(std::deque<Chunk> chunks, const Event *written) {
  std::vector<uint64> numbers;
  numbers.reserve(chunks.size());
  for (const Chunk &chunk : chunks) numbers.push_back(chunk.stream);
  CheckCanBeFed(numbers);
  // The first round always runs, so a stop loses nothing of a short chunk.
  for (FeedRound(&chunks, written); !chunks.empty();
       FeedRound(&chunks, written))
    ThrowIfStopped();
  // Workers give memory back after they have answered.
  model_->WaitUntilIdle();
}

void NumberedStreams::FeedRound(std::deque<Chunk> *chunks,
                                const Event *written) {
  double room =
      model_->OnGpu()
          ? kSlicesOnAGpu
          : kSlicesForACore * model_->Folder().config.num_worker_threads;
  std::vector<Recognizer::Part> parts;
  std::vector<NumberedStream *> fed;
  std::vector<Chunk> rests;
  for (; room > 0 && !chunks->empty(); chunks->pop_front()) {
    auto [number, input] = chunks->front();
    NumberedStream &stream = At(number);
    // Whole utterances need a channel only while they are decoded, so a round
    // ends where the channels do.
    if (stream.recognizer && !stream.recognizer->Open() && !parts.empty())
      break;
    if (stream.recognizer && NumSlices(input) > 1)
      input = CutSlice(&rests.emplace_back(chunks->front()).input);
    stream.has_had_last_chunk = input.is_last;
    if (!stream.recognizer) continue;
    room -= NumSlices(input);
    parts.push_back({stream.recognizer.get(), input});
    fed.push_back(&stream);
  }
  chunks->insert(chunks->begin(), rests.begin(), rests.end());
  std::vector<Heard> heard = Recognizer::FeedTogether(parts, written);
  for (size_t i = 0; i < fed.size(); ++i) fed[i]->Keep(std::move(heard[i]));
}

void NumberedStreams::FeedFiles(Span<const uint64> numbers,
                                const char *const *filenames) {
  CheckCanBeFed(numbers);
  if (!transcriber_) transcriber_.emplace(model_);
  for (const uint64 number : numbers) {
    NumberedStream &stream = At(number);
    stream.has_had_last_chunk = true;
    TranscriptionJob job;
    job.name = *filenames++;
    if (!stream.recognizer) continue;
    job.recognizer = std::move(stream.recognizer);
    job.channel = stream.channel;
    job.on_read = [this](double /*seconds*/) { ThrowIfStopped(); };
    job.on_done = [&stream](std::vector<RecognizedSegment> segments) {
      Heard heard;
      heard.segments = std::move(segments);
      stream.Keep(std::move(heard));
    };
    transcriber_->Submit(std::move(job));
  }
  transcriber_->Wait();
  ThrowIfStopped();
}

}  // namespace cortado
}  // namespace kaldi
