#include "cudapipeline/segment-delivery.h"

#include "base/timer.h"
#include "util/return-memory.h"

namespace kaldi {
inline namespace cortado {

namespace {

thread_local int listener_depth = 0;

}  // namespace

bool IsInListener() { return listener_depth > 0; }

void CallListener(StreamId id, const std::function<void()> &call) {
  ++listener_depth;
  try {
    call();
  } catch (const std::exception &error) {
    KALDI_WARN << "A callback of " << StreamName(id)
               << " failed: " << error.what();
  } catch (...) {
    KALDI_WARN << "A callback of " << StreamName(id) << " failed.";
  }
  --listener_depth;
}

void SegmentDelivery::Deliver(StreamId id, const StreamListeners &listeners,
                              Hypothesis hypothesis, SegmentResult segment,
                              std::function<RawLattice(bool *)> lattice,
                              Turn *turn) {
  if (!segment.error.empty() && listeners.on_error) {
    CallListener(id, [&] { listeners.on_error(segment.error); });
  } else if (!segment.error.empty()) {
    KALDI_WARN << "Cannot decode " << StreamName(id) << ": " << segment.error;
  }
  if (listeners.on_hypothesis)
    CallListener(id, [&] { listeners.on_hypothesis(hypothesis); });
  if (!listeners.on_segment) return;

  std::unique_lock<std::mutex> lock(mutex_);
  // A worker would wait for itself.
  if (!IsInListener())
    delivered_.wait(lock, [this] { return num_pending_ < most_pending_; });
  ++num_pending_;
  lock.unlock();
  // A future keeps its task's captures, so the task lets go of them itself.
  *turn =
      workers_
          .Submit([this, id, on_segment = listeners.on_segment,
                   segment = std::move(segment), lattice = std::move(lattice),
                   previous = *turn]() mutable {
            const Timer timer;
            try {
              if (segment.error.empty())
                segment.lattice =
                    std::exchange(lattice, nullptr)(&segment.reached_final);
            } catch (const std::exception &error) {
              segment.error = error.what();
            }
            if (previous.valid()) std::exchange(previous, {}).wait();
            CallListener(id,
                         [&] { std::exchange(on_segment, nullptr)(segment); });
            segment = {};
            std::unique_lock<std::mutex> counting(mutex_);
            // Only slow work can have touched much memory, and only idle
            // workers have time to return it.
            constexpr double kSlowSeconds = 0.01;
            if (timer.Elapsed() > kSlowSeconds && num_pending_ == 1) {
              counting.unlock();
              ReturnFreedMemory();
              counting.lock();
            }
            --num_pending_;
            delivered_.notify_all();
          })
          .share();
}

void SegmentDelivery::Wait() {
  std::unique_lock<std::mutex> lock(mutex_);
  delivered_.wait(lock, [this] { return num_pending_ == 0; });
}

}  // namespace cortado
}  // namespace kaldi
