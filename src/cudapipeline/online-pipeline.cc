#include "cudapipeline/online-pipeline.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/timer.h"
#include "cudapipeline/decoder-pool.h"
#include "cudapipeline/segment-delivery.h"

namespace kaldi {
inline namespace cortado {

namespace {

using Lock = std::unique_lock<std::mutex>;

struct Failure {
  std::shared_ptr<const StreamListeners> listeners;
  std::string error;
  bool lacked_memory = false;
};

// While it is busy, all but the last three belong to the Decode() that has it.
struct OpenStream {
  BlockPool::Block memory;
  StreamDecoder::Channel channel;
  RunningText text;
  int64 num_segments = 0, num_frames_delivered = 0;
  SegmentDelivery::Turn turn;
  bool has_failed = false;

  bool has_started = false, is_busy = false;
  // For that Decode() to deliver when it is done.
  std::optional<Failure> failure;
};

// A decoder's part of a batch.
struct Share {
  std::vector<StreamDecoder::Job> jobs;
  std::vector<size_t> chunks;  // the place of each job in the batch
  bool is_done = false;
};

OnlinePipelineConfig Checked(OnlinePipelineConfig config) {
  config.CheckAndFixConfigs();
  return config;
}

}  // namespace

std::string StreamName(StreamId id) { return "corr_id #" + std::to_string(id); }

class OnlinePipeline::State {
 public:
  State(const ComputeDevice &device, const RecognizerModels &recognizer,
        DecoderPool::Graph graph, OnlinePipelineConfig settings)
      : config(Checked(std::move(settings))),
        models(recognizer),
        decoders(device, models, graph, config),
        decoder_threads_(decoders.Size() - 1),
        delivery_(config.num_worker_threads) {}

  OnlinePipelineStats Stats() {
    const Lock lock(mutex_);
    stats_.open_streams = static_cast<int64>(streams_.size());
    return stats_;
  }

  bool Open(StreamId id, double wait_seconds) {
    // Memory may come free without a word, from other programs too.
    constexpr double kLookAgainSeconds = 0.02;
    const Timer timer;
    Lock lock(mutex_);
    while (!TryOpen(id)) {
      const double left = wait_seconds - timer.Elapsed();
      if (!(left > 0)) return false;
      changed_.wait_for(lock, std::chrono::duration<double>(
                                  std::min(left, kLookAgainSeconds)));
    }
    return true;
  }

  void Listen(StreamId id, const std::function<void(StreamListeners *)> &edit) {
    const Lock lock(mutex_);
    auto edited = std::make_shared<StreamListeners>(*ListenersOf(id));
    edit(edited.get());
    listeners_[id] = std::move(edited);
  }

  void Cancel(StreamId id) {
    const Lock lock(mutex_);
    Forget(id);
  }

  void Fail(StreamId id, const std::string &error, bool lacked_memory) {
    Lock lock(mutex_);
    const auto found = streams_.find(id);
    const std::shared_ptr<OpenStream> stream =
        found == streams_.end() ? std::make_shared<OpenStream>()
                                : found->second;
    stream->failure = {Forget(id), error, lacked_memory};
    if (stream->is_busy) return;
    lock.unlock();
    DeliverFailure(id, stream.get());
  }

  void Refuse(StreamId id) {
    Lock lock(mutex_);
    const Failure refusal = Refusal();
    lock.unlock();
    Fail(id, refusal.error, refusal.lacked_memory);
  }

  void Decode(Span<const Chunk> chunks, std::vector<Hypothesis> *hypotheses) {
    std::unordered_set<StreamId> ids;
    for (const Chunk &chunk : chunks)
      if (!ids.insert(chunk.id).second)
        KALDI_ERR << "The batch has two chunks of " << StreamName(chunk.id)
                  << "; put the second in the next batch.";
    std::vector<Hypothesis> own;
    std::vector<Hypothesis> &heard = hypotheses ? *hypotheses : own;
    heard.assign(chunks.size, {});

    Streams streams(chunks.size);
    std::exception_ptr error;
    try {
      std::vector<Share> shares =
          Claim(chunks, hypotheses != nullptr, &streams);
      while (Advance(&shares)) {
        const Lock reporting(report_mutex_);
        for (Share &share : shares) {
          for (size_t j = 0; j < share.jobs.size(); ++j) {
            const size_t i = share.chunks[j];
            Report(chunks[i].id, streams[i].get(), &share.jobs[j],
                   share.is_done, &heard[i]);
          }
          if (share.is_done) share.jobs.clear();
        }
      }
    } catch (...) {
      error = std::current_exception();
    }
    Release(chunks, streams);
    if (error) std::rethrow_exception(error);
  }

  void WaitForResults() { delivery_.Wait(); }

  const OnlinePipelineConfig config;
  const RecognizerModels &models;
  WordSpeller spell;
  DecoderPool decoders;

 private:
  // One for each chunk of a batch; null if it is skipped.
  using Streams = std::vector<std::shared_ptr<OpenStream>>;

  // These six need the lock.
  bool HasFreeChannel() const {
    return streams_.size() < static_cast<size_t>(config.num_channels);
  }
  bool TryOpen(StreamId id) {
    if (streams_.count(id) > 0) return true;
    if (!HasFreeChannel()) return false;
    BlockPool::Block memory = decoders.TryTakeChannelMemory();
    if (!memory) return false;
    (streams_[id] = std::make_shared<OpenStream>())->memory = std::move(memory);
    return true;
  }
  Failure Refusal() const {
    const std::string open = std::to_string(streams_.size());
    if (!HasFreeChannel())
      return {nullptr, "All " + open +
                           " channels are in use; raise --num-channels, or "
                           "cancel abandoned streams."};
    return {nullptr,
            "There is no memory for a stream beside the " + open +
                " that are open; raise --cuda-memory-limit, use a larger card, "
                "or cancel abandoned streams.",
            true};
  }
  std::shared_ptr<const StreamListeners> ListenersOf(StreamId id) const {
    const auto found = listeners_.find(id);
    return found == listeners_.end() ? nobody_ : found->second;
  }
  std::shared_ptr<const StreamListeners> Forget(StreamId id) {
    std::shared_ptr<const StreamListeners> listeners = ListenersOf(id);
    listeners_.erase(id);
    streams_.erase(id);
    changed_.notify_all();
    return listeners;
  }

  // Null if the chunk is to be skipped. A stream that is not let in comes with
  // its failure.
  std::shared_ptr<OpenStream> Admit(const Chunk &chunk) {
    if (chunk.withdrawn && *chunk.withdrawn) return nullptr;
    if (streams_.count(chunk.id) == 0 &&
        !(chunk.is_first && TryOpen(chunk.id))) {
      auto stranger = std::make_shared<OpenStream>();
      stranger->failure =
          chunk.is_first
              ? Refusal()
              : Failure{nullptr,
                        "It is not open; start a stream with a first chunk."};
      stranger->failure->listeners = Forget(chunk.id);
      return stranger;
    }
    std::shared_ptr<OpenStream> &stream = streams_[chunk.id];
    if (chunk.is_first && stream->has_started) {
      if (!stream->has_failed)
        KALDI_WARN
            << StreamName(chunk.id)
            << " starts again before its last chunk, so its earlier audio "
               "is dropped.";
      BlockPool::Block memory = std::move(stream->memory);
      stream = std::make_shared<OpenStream>();
      stream->memory = std::move(memory);
    }
    if (stream->has_failed) {
      if (chunk.input.is_last) Forget(chunk.id);
      return nullptr;
    }
    if (!std::exchange(stream->has_started, true))
      stream->channel = decoders.Any().NewChannel(stream->memory.get());
    stream->is_busy = true;
    return stream;
  }

  // Waits until no other call has any of the chunks' streams, takes those, and
  // deals their jobs out.
  std::vector<Share> Claim(Span<const Chunk> chunks, bool wants_paths,
                           Streams *streams) {
    Lock lock(mutex_);
    changed_.wait(lock, [&] {
      return std::none_of(
          chunks.begin(), chunks.end(), [this](const Chunk &chunk) {
            const auto found = streams_.find(chunk.id);
            return found != streams_.end() && found->second->is_busy;
          });
    });
    std::vector<Share> shares(std::min<size_t>(
        decoders.Size(),
        DivideRoundingUp<size_t>(chunks.size,
                                 decoders.Any().Scorer().MostInAStep())));
    for (size_t i = 0; i < chunks.size; ++i) {
      OpenStream *stream = ((*streams)[i] = Admit(chunks[i])).get();
      if (!stream || stream->failure) continue;
      const auto listeners = ListenersOf(chunks[i].id);
      Share &share = shares[i % shares.size()];
      share.jobs.push_back(
          {&stream->channel, chunks[i].input,
           wants_paths || (listeners->on_hypothesis &&
                           listeners->wants_partial_hypotheses),
           static_cast<bool>(listeners->on_segment)});
      share.chunks.push_back(i);
    }
    return shares;
  }

  // False if no share has a job.
  bool Advance(std::vector<Share> *shares) {
    std::vector<Share *> busy;
    for (Share &share : *shares)
      if (!share.jobs.empty()) busy.push_back(&share);
    decoder_threads_.ParallelFor(busy.size(), [&](size_t i) {
      busy[i]->is_done = decoders.AdvanceAndWait(busy[i]->jobs);
    });
    return !busy.empty();
  }

  void Release(Span<const Chunk> chunks, const Streams &streams) {
    std::vector<size_t> failed;
    Lock lock(mutex_);
    for (size_t i = 0; i < chunks.size; ++i) {
      if (!streams[i]) continue;
      streams[i]->is_busy = false;
      if (streams[i]->failure) failed.push_back(i);
    }
    changed_.notify_all();
    lock.unlock();
    if (failed.empty()) return;
    const Lock reporting(report_mutex_);
    for (const size_t i : failed)
      DeliverFailure(chunks[i].id, streams[i].get());
  }

  // The stream is no longer open, so no other thread can reach it.
  void DeliverFailure(StreamId id, OpenStream *stream) {
    if (stream->has_failed) return;  // its listeners have heard their last
    StreamDecoder::EndedSegment ended;
    ended.first_frame = stream->num_frames_delivered;
    ended.is_last = true;
    ended.error = stream->failure->error;
    ended.lacked_memory = stream->failure->lacked_memory;
    Deliver(id, *stream->failure->listeners, stream, std::move(ended));
  }

  // Null if the stream has been cancelled meanwhile.
  std::shared_ptr<const StreamListeners> ListenersNow(StreamId id,
                                                      const OpenStream *stream,
                                                      bool closes) {
    const Lock lock(mutex_);
    const auto found = streams_.find(id);
    if (found == streams_.end() || found->second.get() != stream)
      return nullptr;
    return closes ? Forget(id) : ListenersOf(id);
  }

  void Report(StreamId id, OpenStream *stream, StreamDecoder::Job *job,
              bool is_done, Hypothesis *heard) {
    for (StreamDecoder::EndedSegment &ended :
         std::exchange(job->segments, {})) {
      const auto listeners =
          ListenersNow(id, stream, ended.is_last && job->input.is_last);
      if (!listeners) continue;
      stream->has_failed = !ended.error.empty();
      StreamListeners able = *listeners;
      // One that was set during this batch has no lattice to wait for.
      if (!job->wants_lattices) able.on_segment = nullptr;
      const Hypothesis last = Deliver(id, able, stream, std::move(ended));
      heard->text +=
          (heard->text.empty() || last.text.empty() ? "" : " ") + last.text;
      heard->is_partial = false;
      heard->at_endpoint |= last.at_endpoint;
      heard->is_last = last.is_last;
      heard->has_failed |= last.has_failed;
    }
    if (!is_done || !job->wants_path || job->input.is_last ||
        stream->has_failed)
      return;
    RunningBestPath &path = stream->channel.BestPath();
    if (!heard->is_partial && path.NumFrames() == 0) return;
    const auto listeners = ListenersNow(id, stream, false);
    CallListener(id, [&] {
      Hypothesis partial{stream->text.Update(
                             path.Words(), path.TakeNumUnchangedWords(), spell),
                         true, stream->channel.AtEndpoint()};
      if (heard->is_partial) *heard = partial;
      if (listeners && listeners->wants_partial_paths) {
        partial.path = path.ToLattice();
        partial.start_seconds = FramesToSeconds(stream->num_frames_delivered);
      }
      if (listeners && listeners->on_hypothesis &&
          listeners->wants_partial_hypotheses)
        listeners->on_hypothesis(partial);
    });
  }

  double FramesToSeconds(int64 frames) const {
    return decoders.Any().FrameSeconds() * static_cast<double>(frames);
  }

  Hypothesis Deliver(StreamId id, const StreamListeners &listeners,
                     OpenStream *stream, StreamDecoder::EndedSegment ended) {
    SegmentResult segment;
    segment.index = stream->num_segments++;
    segment.is_last = ended.is_last;
    segment.start_seconds = FramesToSeconds(ended.first_frame);
    segment.end_seconds = FramesToSeconds(ended.first_frame + ended.num_frames);
    segment.settings = std::move(ended.settings);
    segment.error = std::move(ended.error);
    segment.words = std::move(ended.words);
    segment.num_narrowings = ended.num_narrowings;
    segment.was_cut = ended.was_cut;
    stream->text = {};
    stream->num_frames_delivered = ended.first_frame + ended.num_frames;
    try {
      segment.text = RunningText().Update(segment.words, 0, spell);
    } catch (const std::exception &error) {
      segment.error = error.what();
    }
    WarnOfLosses(StreamName(id), ended);
    Lock lock(mutex_);
    stats_.failed_streams += segment.error.empty() ? 0 : 1;
    stats_.lost_to_memory += ended.lacked_memory ? 1 : 0;
    stats_.narrowings += ended.num_narrowings;
    stats_.cut_segments += ended.was_cut ? 1 : 0;
    lock.unlock();
    Hypothesis hypothesis{segment.text, false, ended.at_endpoint,
                          segment.is_last, !segment.error.empty()};
    delivery_.Deliver(id, listeners, hypothesis, std::move(segment),
                      std::move(ended.lattice), &stream->turn);
    return hypothesis;
  }

  ThreadPool decoder_threads_;
  // The first is held while Decode() calls listeners; the second never is.
  std::mutex report_mutex_, mutex_;
  // A channel has come free, or a stream is no longer busy.
  std::condition_variable changed_;
  std::unordered_map<StreamId, std::shared_ptr<OpenStream>> streams_;
  // Replaced rather than changed, since they are called without the lock.
  std::unordered_map<StreamId, std::shared_ptr<const StreamListeners>>
      listeners_;
  const std::shared_ptr<const StreamListeners> nobody_ =
      std::make_shared<StreamListeners>();
  OnlinePipelineStats stats_;
  // Last, so that its tasks end before anything else does.
  SegmentDelivery delivery_;
};

OnlinePipeline::OnlinePipeline(const ComputeDevice &device,
                               const RecognizerModels &models,
                               const FlatFst &graph,
                               OnlinePipelineConfig config)
    : state_(
          std::make_unique<State>(device, models, &graph, std::move(config))) {}

OnlinePipeline::OnlinePipeline(const ComputeDevice &device,
                               const RecognizerModels &models,
                               const LookaheadFst &graph,
                               OnlinePipelineConfig config)
    : state_(
          std::make_unique<State>(device, models, &graph, std::move(config))) {}

OnlinePipeline::~OnlinePipeline() { WaitForResults(); }

const OnlinePipelineConfig &OnlinePipeline::Config() const {
  return state_->config;
}
const RecognizerModels &OnlinePipeline::Models() const {
  return state_->models;
}
int32 OnlinePipeline::SamplesPerChunk() const {
  return state_->decoders.Any().Scorer().SamplesPerChunk();
}
int32 OnlinePipeline::FramesPerChunk() const {
  return state_->decoders.Any().Scorer().FramesPerChunk();
}
int32 OnlinePipeline::RightContext() const {
  return state_->decoders.Any().Scorer().RightContext();
}
double OnlinePipeline::FrameSeconds() const {
  return state_->decoders.Any().FrameSeconds();
}
int32 OnlinePipeline::NumDecoders() const { return state_->decoders.Size(); }
int32 OnlinePipeline::ChunksInAStep() const {
  return state_->decoders.Any().Scorer().MostInAStep();
}
OnlinePipelineStats OnlinePipeline::Stats() const { return state_->Stats(); }
void OnlinePipeline::SetSpeller(WordSpeller spell) {
  state_->spell = std::move(spell);
}
bool OnlinePipeline::Open(StreamId id, double wait_seconds) {
  return state_->Open(id, wait_seconds);
}
void OnlinePipeline::Listen(
    StreamId id, const std::function<void(StreamListeners *)> &edit) {
  state_->Listen(id, edit);
}
void OnlinePipeline::Cancel(StreamId id) { state_->Cancel(id); }
void OnlinePipeline::Fail(StreamId id, const std::string &error) {
  state_->Fail(id, error, false);
}
void OnlinePipeline::Refuse(StreamId id) { state_->Refuse(id); }
void OnlinePipeline::Decode(Span<const Chunk> chunks,
                            std::vector<Hypothesis> *hypotheses) {
  state_->Decode(chunks, hypotheses);
}
void OnlinePipeline::RunAfter(const Stream &stream) {
  Event event;
  event.Record(stream);
  RunAfter(event);
}
void OnlinePipeline::RunAfter(const Event &event) {
  state_->decoders.RunAfter(event);
}
void OnlinePipeline::WaitForResults() { state_->WaitForResults(); }
bool OnlinePipeline::InListener() { return IsInListener(); }

}  // namespace cortado
}  // namespace kaldi
