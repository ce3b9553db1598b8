#include "recognizer/recognizer.h"

#include <deque>
#include <set>

#include "cudapipeline/segment-delivery.h"
#include "recognizer/model-state.h"
#include "recognizer/recognizer-settings.h"

namespace kaldi {
inline namespace cortado {

namespace {

using Lock = std::unique_lock<std::mutex>;

// A part of the stream, from its arrival to its answer.
struct Turn {
  // What is still to be decoded; it may point into `samples`.
  StreamInput input;
  std::vector<float> samples;
  Recognizer::Reply reply;
  std::shared_ptr<const RecognizerSettings> settings = nullptr;
};

StreamInput AudioInput(Span<const float> samples, Ending ending) {
  StreamInput input{StreamInput::kAudio, samples};
  input.is_last = ending == Ending::kStream;
  input.ends_segment = ending == Ending::kSegment;
  return input;
}

}  // namespace

// Turns are taken one at a time, so all that the pipeline tells belongs to the
// current one. That is answered once it has been decoded and its segments have
// been finished, by whichever thread does the last of this, which then starts
// the next. It outlives its Recognizer until then.
class Recognizer::State : public std::enable_shared_from_this<State> {
 public:
  explicit State(RecognizerModel::State *model)
      : id(++model->last_id), model_(*model), pipeline_(*model->pipeline) {}

  // Queues the turn. If it is the only one, the caller must start it.
  bool Add(Turn turn) {
    turn.settings = settings;
    const Lock lock(mutex_);
    if (std::exchange(is_busy_, true)) {
      waiting_.push_back(std::move(turn));
      return false;
    }
    model_.CountBusy(1);
    turn_ = std::move(turn);
    return true;
  }

  // The turn's input for the pipeline. Without one, the stream has failed.
  // Either way, Settle() must follow.
  std::optional<OnlinePipeline::Chunk> Begin() {
    num_due_ = 1;
    const RecognizerOptions &options = turn_.settings->options;
    StreamInput &input = turn_.input;
    input.settings = turn_.settings;
    if (input.samp_freq == 0) input.samp_freq = options.sample_rate;
    if (!error_.empty()) {
      SegmentResult again;
      again.error = error_;
      again.start_seconds = again.end_seconds = end_seconds_;
      heard_.segments.push_back(Finish(std::move(again)));
      return std::nullopt;
    }
    if (!has_started_ || listening_for_ != turn_.settings) Listen();
    try {
      CheckSampleRate(input.samp_freq);
    } catch (const KaldiFatalError &error) {
      pipeline_.Fail(id, error.what());
      return std::nullopt;
    }
    if (!has_started_ && !pipeline_.Open(id)) {
      pipeline_.Refuse(id);
      return std::nullopt;
    }
    fed_seconds_ += static_cast<double>(input.samples.size) /
                    (input.samp_freq > 0
                         ? input.samp_freq
                         : pipeline_.Models().features.GetSamplingFrequency());
    return {{id, !std::exchange(has_started_, true), input}};
  }

  void StartQueued() {
    if (!Send()) Settle();
  }

  // The turn has been decoded, or one of its segments finished.
  void Settle() {
    while (--num_due_ == 0 && Answer() && !Send()) continue;
  }

  void WaitUntilIdle() {
    Lock lock(mutex_);
    fell_idle_.wait(lock, [this] { return !is_busy_; });
  }

  void Cancel() {
    std::deque<Turn> dropped;
    const Lock lock(mutex_);
    is_cancelled_ = true;
    dropped.swap(waiting_);
    if (!is_busy_) pipeline_.Cancel(id);
  }

  bool NeedsChannel() const { return !has_started_ && error_.empty(); }

  const StreamId id;
  // For the turns to come.
  std::shared_ptr<const RecognizerSettings> settings;

 private:
  // The pipeline forgets the listeners when the stream ends or is cancelled.
  void Listen() {
    listening_for_ = turn_.settings;
    const RecognizerOptions &options = turn_.settings->options;
    pipeline_.Listen(id, [&, self = shared_from_this()](StreamListeners *to) {
      to->wants_partial_hypotheses =
          options.wants_partials || options.wants_partial_words;
      to->wants_partial_paths = options.wants_partial_words;
      to->on_error = [](const std::string & /*which the segment has*/) {};
      to->on_hypothesis = [self](const Hypothesis &hypothesis) {
        self->latest_ = hypothesis;
        if (!hypothesis.is_partial) ++self->num_due_;
      };
      to->on_segment = [self](SegmentResult &segment) {
        if (self->error_.empty() && !self->is_cancelled_)
          self->heard_.segments.push_back(self->Finish(std::move(segment)));
        self->Settle();
      };
    });
  }

  RecognizedSegment Finish(SegmentResult segment) {
    end_seconds_ = segment.end_seconds;
    RecognizedSegment result =
        model_.finisher.Finish(StreamName(id), std::move(segment),
                               turn_.settings->options, offset_seconds_);
    error_ = result.error;
    return result;
  }

  // False if there is nothing to decode.
  bool Send() {
    const std::optional<OnlinePipeline::Chunk> chunk = Begin();
    if (chunk) SendPiece(chunk->is_first, chunk->input);
    return chunk.has_value();
  }

  // A chunk at a time, so that a long part holds up no other stream, and can be
  // dropped.
  void SendPiece(bool is_first, StreamInput rest) {
    StreamInput piece = rest;
    const size_t count =
        std::min<size_t>(pipeline_.SamplesPerChunk(), rest.samples.size);
    piece.samples = rest.samples.Range(0, count);
    rest.samples = rest.samples.Range(count, rest.samples.size - count);
    if (!rest.samples.Empty()) piece.is_last = piece.ends_segment = false;
    model_.batcher->Queue(id, is_first, piece,
                          [self = shared_from_this(), rest] {
                            if (rest.samples.Empty() ||
                                self->latest_.has_failed || self->is_cancelled_)
                              return self->Settle();
                            self->SendPiece(false, rest);
                          });
  }

  void AddPartial(const RecognizerOptions &options, Heard *heard) const {
    if (!latest_.is_partial || !error_.empty()) return;
    heard->at_endpoint = latest_.at_endpoint;
    if (options.wants_partials) heard->partial = latest_.text;
    if (!options.wants_partial_words || latest_.text.empty() ||
        latest_.path.num_states == 0)
      return;
    heard->partial_words = model_.finisher.TimedWords(
        ToFlatLattice(latest_.path), offset_seconds_ + latest_.start_seconds);
  }

  // Returns whether there is another turn.
  bool Answer() {
    Heard heard = std::exchange(heard_, {});
    CallListener(id, [&] { AddPartial(turn_.settings->options, &heard); });
    if (!error_.empty()) pipeline_.Cancel(id);
    if (turn_.input.is_last) {
      offset_seconds_ += std::max(std::exchange(fed_seconds_, 0), end_seconds_);
      has_started_ = false;
      error_.clear();
      latest_ = {};
    }
    if (const Turn done = std::exchange(turn_, {}); !is_cancelled_)
      CallListener(id, [&] { done.reply(std::move(heard)); });

    const Lock lock(mutex_);
    if (!waiting_.empty()) {
      turn_ = std::move(waiting_.front());
      waiting_.pop_front();
      return true;
    }
    if (is_cancelled_) pipeline_.Cancel(id);
    is_busy_ = false;
    fell_idle_.notify_all();
    model_.CountBusy(-1);
    return false;
  }

  RecognizerModel::State &model_;
  OnlinePipeline &pipeline_;

  std::mutex mutex_;
  std::condition_variable fell_idle_;
  std::deque<Turn> waiting_;
  bool is_busy_ = false;
  std::atomic<bool> is_cancelled_{false};

  Turn turn_;
  // Its decoding and its unfinished segments.
  std::atomic<int32> num_due_{0};
  // Until it is answered, these belong to the thread that decodes it,
  std::shared_ptr<const RecognizerSettings> listening_for_;
  bool has_started_ = false;
  Hypothesis latest_;
  double fed_seconds_ = 0;
  // and these to the one that finishes its segments.
  Heard heard_;
  std::string error_;
  double end_seconds_ = 0;
  // Where the stream began.
  double offset_seconds_ = 0;
};

Recognizer::Recognizer(std::shared_ptr<RecognizerModel> model,
                       RecognizerOptions options)
    : model_(std::move(model)),
      state_(std::make_shared<State>(model_->state_.get())) {
  SetOptions(std::move(options));
}

Recognizer::~Recognizer() { state_->Cancel(); }

const RecognizerOptions &Recognizer::Options() const {
  return state_->settings->options;
}

void Recognizer::SetOptions(RecognizerOptions options) {
  const std::optional<LookaheadFst> &graph = model_->state_->lookahead_graph;
  state_->settings = std::make_shared<RecognizerSettings>(
      *model_, graph ? &*graph : nullptr, std::move(options),
      state_->settings.get());
}

const std::vector<std::string> &Recognizer::UnknownWords() const {
  return state_->settings->unknown_words;
}

bool Recognizer::Open(double wait_seconds) {
  return model_->state_->pipeline->Open(state_->id, wait_seconds);
}

void Recognizer::Queue(std::vector<float> samples, Ending ending, Reply reply) {
  const StreamInput input = AudioInput(samples, ending);
  // A reply that comes at once may destroy this object.
  const std::shared_ptr<State> state = state_;
  if (state->Add({input, std::move(samples), std::move(reply)}))
    state->StartQueued();
}

// A GPU needs the batches that other threads' parts make up. On the CPU the
// caller's own thread does the work.
Heard Recognizer::Feed(Span<const float> samples, Ending ending) {
  const Part part{this, AudioInput(samples, ending)};
  if (!model_->OnGpu()) return std::move(FeedTogether({&part, 1})[0]);
  Heard answer;
  if (state_->Add(
          {part.input, {}, [&](Heard heard) { answer = std::move(heard); }}))
    state_->StartQueued();
  state_->WaitUntilIdle();
  return answer;
}

std::vector<Heard> Recognizer::FeedTogether(Span<const Part> parts,
                                            const Event *written) {
  std::vector<Heard> answers(parts.size);
  if (parts.Empty()) return answers;
  const std::shared_ptr<RecognizerModel> &model = parts[0].recognizer->model_;
  std::set<const Recognizer *> seen;
  for (const Part &part : parts)
    if (part.recognizer->model_ != model ||
        !seen.insert(part.recognizer).second)
      KALDI_ERR << "A batch takes one part of each of one model's streams; "
                   "feed the others in the next call.";
  OnlinePipeline &pipeline = *model->state_->pipeline;
  if (written) pipeline.RunAfter(*written);

  std::vector<OnlinePipeline::Chunk> batch;
  std::vector<State *> begun;
  const auto decode = [&] {
    try {
      pipeline.Decode(batch);
    } catch (const std::exception &error) {
      for (const auto &chunk : batch) pipeline.Fail(chunk.id, error.what());
    }
    batch.clear();
    for (State *state : std::exchange(begun, {})) state->Settle();
  };
  for (size_t i = 0; i < parts.size; ++i) {
    State &state = *parts[i].recognizer->state_;
    state.WaitUntilIdle();
    // Whole utterances need a channel only within their batch, so one ends
    // where the room does.
    if (static_cast<int32>(batch.size()) == pipeline.Config().max_batch_size ||
        (state.NeedsChannel() && !pipeline.Open(state.id)))
      decode();
    state.Add({parts[i].input, {}, [answer = &answers[i]](Heard heard) {
                 *answer = std::move(heard);
               }});
    begun.push_back(&state);
    if (const auto chunk = state.Begin()) batch.push_back(*chunk);
  }
  decode();
  for (const Part &part : parts) part.recognizer->state_->WaitUntilIdle();
  return answers;
}

}  // namespace cortado
}  // namespace kaldi
