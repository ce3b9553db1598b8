#include "cudapipeline/online-pipeline.h"

#include <algorithm>
#include <atomic>
#include <unordered_map>
#include <unordered_set>

#include "cudapipeline/segment-delivery.h"
#include "cudapipeline/stream-decoder.h"
#include "hmm/hmm-utils.h"

namespace kaldi {
inline namespace cortado {

namespace {

using Lock = std::unique_lock<std::mutex>;

// A share of the streams, with a thread and a device stream of its own.
struct Lane {
  std::unique_ptr<StreamDecoder> decoder;
  std::atomic<int64> num_streams{0};
};

struct OpenStream {
  ~OpenStream() {
    if (lane) --lane->num_streams;
  }

  // From its first chunk on.
  Lane *lane = nullptr;
  StreamDecoder::Channel channel;
  RunningText text;
  int64 num_segments = 0;
  SegmentDelivery::Turn turn;
  bool has_failed = false;
};

// A lane's part of a batch.
struct Share {
  std::vector<StreamDecoder::Job> jobs;
  std::vector<size_t> chunks;  // the place of each job in the batch
  bool is_done = false;
};

OnlinePipelineConfig Checked(OnlinePipelineConfig config) {
  config.CheckAndFixConfigs();
  return config;
}

const FlatFst &Checked(const FlatFst &graph,
                       const TransitionModel &transitions) {
  CheckGraphFitsModel(graph, transitions);
  return graph;
}

int32 NumLanes(DeviceKind kind, const OnlinePipelineConfig &config) {
  constexpr int32 kMostOnGpu = 8;
  return kind == DeviceKind::kGpu
             ? std::clamp(config.num_decoder_copy_threads, 1, kMostOnGpu)
             : config.num_worker_threads;
}

}  // namespace

std::string StreamName(StreamId id) { return "corr_id #" + std::to_string(id); }

class OnlinePipeline::State {
 public:
  State(const ComputeDevice &device, const RecognizerModels &recognizer,
        const FlatFst &graph, OnlinePipelineConfig settings)
      : config(Checked(std::move(settings))),
        models(recognizer),
        device_(device),
        graph_stream_(device.kind),
        graph_(graph_stream_, Checked(graph, models.transitions),
               models.transitions.TransitionIdToPdfArray()),
        lanes_(NumLanes(device.kind, config)),
        lane_threads_(static_cast<int>(lanes_.size()) - 1),
        delivery_(config.num_worker_threads) {
    // The CPU's lanes take memory only once they have streams.
    lane_threads_.ParallelFor(graph_stream_.OnGpu() ? lanes_.size() : 1,
                              [this](size_t i) {
                                StreamDecoder &decoder = DecoderOf(&lanes_[i]);
                                if (graph_stream_.OnGpu()) decoder.WarmUp();
                              });
  }

  const StreamDecoder &AnyDecoder() const { return *lanes_[0].decoder; }

  OnlinePipelineStats Stats() {
    const Lock lock(mutex_);
    stats_.open_streams = static_cast<int64>(streams_.size());
    return stats_;
  }

  bool Open(StreamId id, double wait_seconds) {
    Lock lock(mutex_);
    const auto has_room = [&] {
      return streams_.count(id) > 0 || HasFreeChannel();
    };
    if (!has_room() &&
        !channel_freed_.wait_for(
            lock, std::chrono::duration<double>(wait_seconds), has_room))
      return false;
    if (!streams_[id]) streams_[id] = std::make_shared<OpenStream>();
    return true;
  }

  void Listen(StreamId id, const std::function<void(StreamListeners *)> &edit) {
    const Lock lock(mutex_);
    auto edited = std::make_shared<StreamListeners>(*ListenersOf(id));
    edit(edited.get());
    listeners_[id] = std::move(edited);
  }

  // Returns the stream's listeners.
  std::shared_ptr<const StreamListeners> Close(StreamId id) {
    const Lock lock(mutex_);
    return Forget(id);
  }

  void Fail(StreamId id, const std::string &error) {
    OpenStream unknown;
    StreamDecoder::EndedSegment ended;
    ended.is_last = true;
    ended.error = error;
    Deliver(id, *Close(id), &unknown, std::move(ended));
  }

  void Decode(Span<const Chunk> chunks, std::vector<Hypothesis> *hypotheses) {
    const Lock decoding(decode_mutex_);
    std::unordered_set<StreamId> ids;
    for (const Chunk &chunk : chunks)
      if (!ids.insert(chunk.id).second)
        KALDI_ERR << "The batch has two chunks of " << StreamName(chunk.id)
                  << "; put the second in the next batch.";
    std::vector<Hypothesis> own;
    std::vector<Hypothesis> &heard = hypotheses ? *hypotheses : own;
    heard.assign(chunks.size, {});

    std::vector<std::shared_ptr<OpenStream>> streams(chunks.size);
    std::vector<Share> shares(lanes_.size());
    for (size_t i = 0; i < chunks.size; ++i) {
      std::shared_ptr<const StreamListeners> listeners;
      if (!(streams[i] = Admit(chunks[i], &listeners))) continue;
      Share &share = shares[streams[i]->lane - lanes_.data()];
      share.jobs.push_back({&streams[i]->channel, chunks[i].input,
                            hypotheses || (listeners->on_hypothesis &&
                                           listeners->wants_partial_hypotheses),
                            static_cast<bool>(listeners->on_segment)});
      share.chunks.push_back(i);
    }
    for (;;) {
      std::vector<size_t> busy;
      for (size_t lane = 0; lane < shares.size(); ++lane)
        if (!shares[lane].jobs.empty() && !shares[lane].is_done)
          busy.push_back(lane);
      if (busy.empty()) return;
      lane_threads_.ParallelFor(busy.size(), [&](size_t i) {
        Share &share = shares[busy[i]];
        share.is_done = DecoderOf(&lanes_[busy[i]]).AdvanceAndWait(share.jobs);
      });
      for (const size_t lane : busy) {
        Share &share = shares[lane];
        for (size_t j = 0; j < share.jobs.size(); ++j) {
          const size_t i = share.chunks[j];
          Report(chunks[i].id, streams[i].get(), &share.jobs[j], share.is_done,
                 &heard[i]);
        }
      }
    }
  }

  void RunAfter(const Stream &stream) {
    for (Lane &lane : lanes_)
      if (graph_stream_.OnGpu()) lane.decoder->GetStream().RunAfter(stream);
  }

  void WaitForResults() { delivery_.Wait(); }

  const OnlinePipelineConfig config;
  const RecognizerModels &models;
  WordSpeller spell;

 private:
  StreamDecoder &DecoderOf(Lane *lane) {
    if (!lane->decoder)
      lane->decoder =
          std::make_unique<StreamDecoder>(device_, models, graph_, config);
    return *lane->decoder;
  }

  // These three need the lock.
  bool HasFreeChannel() const {
    return streams_.size() < static_cast<size_t>(config.num_channels);
  }
  std::shared_ptr<const StreamListeners> ListenersOf(StreamId id) const {
    const auto found = listeners_.find(id);
    return found == listeners_.end() ? nobody_ : found->second;
  }
  std::shared_ptr<const StreamListeners> Forget(StreamId id) {
    std::shared_ptr<const StreamListeners> listeners = ListenersOf(id);
    listeners_.erase(id);
    streams_.erase(id);
    channel_freed_.notify_all();
    return listeners;
  }

  // Null if the chunk is not to be decoded.
  std::shared_ptr<OpenStream> Admit(
      const Chunk &chunk, std::shared_ptr<const StreamListeners> *listeners) {
    Lock lock(mutex_);
    if (streams_.count(chunk.id) == 0 &&
        !(chunk.is_first && HasFreeChannel())) {
      lock.unlock();
      Fail(chunk.id,
           chunk.is_first
               ? "All channels are in use; raise --num-channels, or cancel "
                 "abandoned streams."
               : "It is not open; start a stream with a first chunk.");
      return nullptr;
    }
    std::shared_ptr<OpenStream> &stream = streams_[chunk.id];
    const bool is_in_use = stream && stream->lane;
    if (chunk.is_first && is_in_use && !stream->has_failed)
      KALDI_WARN << StreamName(chunk.id)
                 << " starts again before its last chunk, so its earlier audio "
                    "is dropped.";
    if (!stream || (chunk.is_first && is_in_use))
      stream = std::make_shared<OpenStream>();
    if (stream->has_failed) {
      if (chunk.input.is_last) Forget(chunk.id);
      return nullptr;
    }
    if (!stream->lane) {
      stream->lane = &*std::min_element(lanes_.begin(), lanes_.end(),
                                        [](const Lane &a, const Lane &b) {
                                          return a.num_streams < b.num_streams;
                                        });
      ++stream->lane->num_streams;
    }
    *listeners = ListenersOf(chunk.id);
    return stream;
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
      stream->has_failed = !ended.error.empty();
      const auto listeners =
          ListenersNow(id, stream, ended.is_last && job->input.is_last);
      if (!listeners) continue;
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
      const Hypothesis partial{
          stream->text.Update(path.Words(), path.TakeNumUnchangedWords(),
                              spell),
          true, stream->channel.AtEndpoint()};
      if (heard->is_partial) *heard = partial;
      if (listeners && listeners->on_hypothesis &&
          listeners->wants_partial_hypotheses)
        listeners->on_hypothesis(partial);
    });
  }

  Hypothesis Deliver(StreamId id, const StreamListeners &listeners,
                     OpenStream *stream, StreamDecoder::EndedSegment ended) {
    SegmentResult segment;
    segment.index = stream->num_segments++;
    segment.is_last = ended.is_last;
    segment.start_seconds =
        AnyDecoder().FrameSeconds() * static_cast<double>(ended.first_frame);
    segment.end_seconds =
        AnyDecoder().FrameSeconds() *
        static_cast<double>(ended.first_frame + ended.num_frames);
    segment.error = std::move(ended.error);
    segment.words = std::move(ended.words);
    segment.num_narrowings = ended.num_narrowings;
    segment.was_cut = ended.was_cut;
    stream->text = {};
    try {
      segment.text = RunningText().Update(segment.words, 0, spell);
    } catch (const std::exception &error) {
      segment.error = error.what();
    }
    WarnOfLosses(StreamName(id), ended);
    Lock lock(mutex_);
    stats_.failed_streams += segment.error.empty() ? 0 : 1;
    stats_.narrowings += ended.num_narrowings;
    stats_.cut_segments += ended.was_cut ? 1 : 0;
    lock.unlock();
    Hypothesis hypothesis{segment.text, false, ended.at_endpoint,
                          segment.is_last, !segment.error.empty()};
    delivery_.Deliver(id, listeners, hypothesis, std::move(segment),
                      std::move(ended.history), &stream->turn);
    return hypothesis;
  }

  const ComputeDevice device_;
  const Stream graph_stream_;
  const SearchGraph graph_;
  std::vector<Lane> lanes_;
  ThreadPool lane_threads_;
  std::mutex decode_mutex_, mutex_;
  std::condition_variable channel_freed_;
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
          std::make_unique<State>(device, models, graph, std::move(config))) {}

OnlinePipeline::~OnlinePipeline() { WaitForResults(); }

const OnlinePipelineConfig &OnlinePipeline::Config() const {
  return state_->config;
}
const RecognizerModels &OnlinePipeline::Models() const {
  return state_->models;
}
int32 OnlinePipeline::SamplesPerChunk() const {
  return state_->AnyDecoder().Scorer().SamplesPerChunk();
}
int32 OnlinePipeline::FramesPerChunk() const {
  return state_->AnyDecoder().Scorer().FramesPerChunk();
}
int32 OnlinePipeline::RightContext() const {
  return state_->AnyDecoder().Scorer().RightContext();
}
double OnlinePipeline::FrameSeconds() const {
  return state_->AnyDecoder().FrameSeconds();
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
void OnlinePipeline::Cancel(StreamId id) { state_->Close(id); }
void OnlinePipeline::Fail(StreamId id, const std::string &error) {
  state_->Fail(id, error);
}
void OnlinePipeline::Decode(Span<const Chunk> chunks,
                            std::vector<Hypothesis> *hypotheses) {
  state_->Decode(chunks, hypotheses);
}
void OnlinePipeline::RunAfter(const Stream &stream) {
  state_->RunAfter(stream);
}
void OnlinePipeline::WaitForResults() { state_->WaitForResults(); }
bool OnlinePipeline::InListener() { return IsInListener(); }

}  // namespace cortado
}  // namespace kaldi
