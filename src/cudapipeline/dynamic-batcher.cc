#include "cudapipeline/dynamic-batcher.h"

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <unordered_map>
#include <unordered_set>

#include "util/thread-pool.h"

namespace kaldi {
inline namespace cortado {

namespace {

using Lock = std::unique_lock<std::mutex>;
using Clock = std::chrono::steady_clock;

// So that one fast stream cannot fill the queue for the others.
constexpr size_t kMostPiecesOfAStream = 32;

constexpr int32 kMostThreads = 8;

// A step for each decoder that a thread has to itself.
size_t BatchSize(const OnlinePipeline &pipeline, int32 num_threads) {
  return std::min(pipeline.Config().max_batch_size,
                  pipeline.ChunksInAStep() *
                      DivideRoundingUp(pipeline.NumDecoders(), num_threads));
}

struct Piece {
  std::vector<float> samples;
  bool is_first;
  // With `on_decoded` it has the caller's samples.
  StreamInput input = {};
  std::function<void()> on_decoded = nullptr;
  // It came while the piece before was being decoded.
  bool is_late = false;

  // Even an empty piece takes memory.
  int64 Weight() const { return static_cast<int64>(samples.size()) + 32; }
};

struct Backlog {
  std::deque<Piece> pieces;
  int64 weight = 0;
  bool lacks_channel = false;
};

}  // namespace

// A stream with a backlog is in exactly one of `runnable_`, `channelless_` and
// the batches that are being decoded.
class DynamicBatcher::State {
 public:
  State(const DynamicBatcherConfig &config, OnlinePipeline *pipeline)
      : config_(config),
        pipeline_(*pipeline),
        num_threads_(std::min(pipeline->NumDecoders(), kMostThreads)),
        batch_size_(BatchSize(*pipeline, num_threads_)),
        threads_(num_threads_) {
    try {
      for (int32 i = 0; i < num_threads_; ++i)
        threads_.Submit([this] { Run(); });
    } catch (...) {
      Stop();
      throw;
    }
  }

  ~State() { Stop(); }

  void Push(StreamId id, bool is_first, bool is_last,
            Span<const float> samples) {
    const auto most = static_cast<size_t>(pipeline_.SamplesPerChunk());
    size_t first = 0;
    do {
      const Span<const float> part =
          samples.Range(first, std::min(most, samples.size - first));
      Piece piece{{part.begin(), part.end()}, is_first && first == 0};
      piece.input.samples = piece.samples;
      piece.input.is_last = is_last && first + part.size == samples.size;
      WaitToQueue(id, std::move(piece));
      first += part.size;
    } while (first < samples.size);
  }

  void Queue(StreamId id, Piece piece) {
    const Lock lock(mutex_);
    piece.is_late = decoding_.count(id) > 0;
    Append(id, std::move(piece));
  }

  void WaitForCompletion() {
    Lock lock(mutex_);
    work_done_.wait(lock, [this] { return IsIdle() || error_; });
    if (error_) std::rethrow_exception(error_);
    lock.unlock();
    pipeline_.WaitForResults();
  }

  int NumPending(StreamId id) {
    const Lock lock(mutex_);
    const auto found = backlogs_.find(id);
    return static_cast<int>(
        decoding_.count(id) +
        (found == backlogs_.end() ? 0 : found->second.pieces.size()));
  }

  void Cancel(StreamId id) {
    const Lock lock(mutex_);
    Drop(id);
    refused_.erase(id);
    if (const auto found = decoding_.find(id); found != decoding_.end())
      found->second = true;
    pipeline_.Cancel(id);
    OpenChannels();
  }

 private:
  void Stop() {
    const Lock lock(mutex_);
    stopping_ = true;
    work_came_.notify_all();
  }

  bool IsIdle() const { return runnable_.empty() && decoding_.empty(); }

  bool HasRoom(StreamId id) const {
    const auto found = backlogs_.find(id);
    if (found != backlogs_.end() && found->second.lacks_channel)
      return channelless_weight_ < config_.max_queued_samples;
    return weight_ - channelless_weight_ < config_.max_queued_samples &&
           (found == backlogs_.end() ||
            found->second.pieces.size() < kMostPiecesOfAStream);
  }

  const Backlog &Append(StreamId id, Piece piece) {
    Backlog &backlog = backlogs_[id];
    Account(&backlog, piece.Weight());
    backlog.pieces.push_back(std::move(piece));
    if (backlog.pieces.size() == 1 && decoding_.count(id) == 0) Schedule(id);
    return backlog;
  }

  void WaitToQueue(StreamId id, Piece piece) {
    const bool is_last = piece.input.is_last;
    Lock lock(mutex_);
    if (piece.is_first) refused_.erase(id);
    if (refused_.count(id) > 0) {
      if (is_last) refused_.erase(id);
      return;
    }
    if (!OnlinePipeline::InListener())
      work_done_.wait(lock, [&] { return HasRoom(id) || IsIdle() || error_; });
    if (error_) std::rethrow_exception(error_);
    const Backlog &backlog = Append(id, std::move(piece));
    const bool may_wait =
        config_.waits_for_room &&
        (channelless_weight_ <= config_.max_queued_samples || !IsIdle());
    if (!backlog.lacks_channel || may_wait) return;
    Drop(id);
    if (!is_last) refused_.insert(id);
    lock.unlock();
    pipeline_.Refuse(id);
  }

  void Account(Backlog *backlog, int64 weight) {
    backlog->weight += weight;
    weight_ += weight;
    if (backlog->lacks_channel) channelless_weight_ += weight;
  }

  void Drop(StreamId id) {
    const auto found = backlogs_.find(id);
    if (found == backlogs_.end()) return;
    Account(&found->second, -found->second.weight);
    std::deque<StreamId> &line =
        found->second.lacks_channel ? channelless_ : runnable_;
    line.erase(std::remove(line.begin(), line.end(), id), line.end());
    backlogs_.erase(found);
    work_done_.notify_all();
  }

  void Schedule(StreamId id) {
    Backlog &backlog = backlogs_[id];
    OpenChannels();
    if (!backlog.pieces.front().is_first || pipeline_.Open(id))
      return MakeRunnable(id);
    backlog.lacks_channel = true;
    channelless_weight_ += backlog.weight;
    channelless_.push_back(id);
    work_came_.notify_one();
  }

  void MakeRunnable(StreamId id) {
    runnable_.push_back(id);
    if (runnable_.size() == 1) first_came_ = Clock::now();
    if (runnable_.size() == 1 || IsBatchFull()) work_came_.notify_one();
  }

  void OpenChannels() {
    for (; !channelless_.empty() && pipeline_.Open(channelless_.front());
         channelless_.pop_front()) {
      Backlog &backlog = backlogs_[channelless_.front()];
      backlog.lacks_channel = false;
      channelless_weight_ -= backlog.weight;
      MakeRunnable(channelless_.front());
    }
  }

  bool IsBatchFull() const { return runnable_.size() >= batch_size_; }

  // False if it is time to stop.
  bool WaitForBatch(Lock *lock) {
    while (!stopping_) {
      if (!runnable_.empty()) {
        const auto due = first_came_ + std::chrono::duration<double>(
                                           config_.dynamic_batcher_timeout);
        // A stream that is already behind should not wait for more.
        const std::deque<Piece> &pieces = backlogs_[runnable_.front()].pieces;
        if (IsBatchFull() || Clock::now() >= due || pieces.size() > 1 ||
            pieces.front().is_late)
          return true;
        work_came_.wait_until(*lock, due);
      } else if (channelless_.empty()) {
        work_came_.wait(*lock);
      } else {
        // Streams may be cancelled behind this object's back.
        constexpr auto kLookAgain = std::chrono::milliseconds(20);
        work_came_.wait_for(*lock, kLookAgain);
        OpenChannels();
      }
    }
    return false;
  }

  void DecodeBatch(Lock *lock) {
    std::deque<Piece> pieces;
    std::vector<OnlinePipeline::Chunk> chunks;
    for (; !runnable_.empty() && chunks.size() < batch_size_;
         runnable_.pop_front()) {
      const StreamId id = runnable_.front();
      Backlog &backlog = backlogs_[id];
      const Piece &piece =
          pieces.emplace_back(std::move(backlog.pieces.front()));
      backlog.pieces.pop_front();
      Account(&backlog, -piece.Weight());
      if (backlog.pieces.empty()) backlogs_.erase(id);
      chunks.push_back({id, piece.is_first, piece.input, &decoding_[id]});
    }
    if (!runnable_.empty()) work_came_.notify_one();
    lock->unlock();
    work_done_.notify_all();
    std::exception_ptr error;
    try {
      pipeline_.Decode(chunks);
    } catch (const std::exception &fault) {
      error = std::current_exception();
      for (size_t i = 0; i < chunks.size(); ++i)
        if (pieces[i].on_decoded) pipeline_.Fail(chunks[i].id, fault.what());
    }
    // What these queue makes up one batch, once their streams are released.
    for (const Piece &piece : pieces)
      if (piece.on_decoded) piece.on_decoded();
    pieces.clear();
    lock->lock();
    if (error) error_ = error;
    for (const OnlinePipeline::Chunk &chunk : chunks) decoding_.erase(chunk.id);
    OpenChannels();
    for (const OnlinePipeline::Chunk &chunk : chunks)
      if (backlogs_.count(chunk.id) > 0) Schedule(chunk.id);
    work_done_.notify_all();
  }

  void Run() {
    Lock lock(mutex_);
    while (WaitForBatch(&lock)) DecodeBatch(&lock);
  }

  const DynamicBatcherConfig config_;
  OnlinePipeline &pipeline_;
  const int32 num_threads_;
  const size_t batch_size_;
  std::mutex mutex_;
  std::condition_variable work_came_, work_done_;
  std::unordered_map<StreamId, Backlog> backlogs_;
  std::deque<StreamId> runnable_, channelless_;
  // In a batch now, and whether each was cancelled meanwhile.
  std::unordered_map<StreamId, std::atomic<bool>> decoding_;
  // They found no room; Push() drops their chunks through the last.
  std::unordered_set<StreamId> refused_;
  int64 weight_ = 0, channelless_weight_ = 0;
  Clock::time_point first_came_;
  bool stopping_ = false;
  std::exception_ptr error_;
  // Last, so that its threads end first.
  ThreadPool threads_;
};

DynamicBatcher::DynamicBatcher(const DynamicBatcherConfig &config,
                               OnlinePipeline *pipeline)
    : state_(std::make_unique<State>(config, pipeline)) {}

DynamicBatcher::~DynamicBatcher() = default;

void DynamicBatcher::Push(StreamId id, bool is_first, bool is_last,
                          Span<const float> samples) {
  state_->Push(id, is_first, is_last, samples);
}

void DynamicBatcher::Queue(StreamId id, bool is_first, const StreamInput &input,
                           std::function<void()> on_decoded) {
  state_->Queue(id, {{}, is_first, input, std::move(on_decoded)});
}

void DynamicBatcher::WaitForCompletion() { state_->WaitForCompletion(); }
int DynamicBatcher::NumPending(StreamId id) { return state_->NumPending(id); }
void DynamicBatcher::Cancel(StreamId id) { state_->Cancel(id); }

}  // namespace cortado
}  // namespace kaldi
