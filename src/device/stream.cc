#include "device/stream.h"

#include <cstdlib>
#include <cstring>
#include <mutex>

#include "device/cu-device.h"

namespace kaldi {
inline namespace cortado {

namespace {

// Ties a handle to the selection of the GPU under which it was made.
class Session {
 public:
  bool Alive() const {
    return id_ != 0 && id_ == CuDevice::Instantiate().Session();
  }
  GpuRuntime &Runtime() const {
    if (id_ != 0 && !Alive())
      KALDI_ERR << "A stream or buffer was used after its GPU was shut down; "
                   "destroy them before calling CuDevice::Shutdown().";
    return CuDevice::Instantiate().Runtime();
  }

 private:
  int32 id_ = CuDevice::Instantiate().Session();
};

void *AllocateOnHost(size_t bytes, const char *owner) {
  constexpr size_t kAlignment = 256;
  void *memory = nullptr;
  if (posix_memalign(&memory, kAlignment, bytes ? bytes : 1) != 0)
    KALDI_ERR << "Out of memory: requested " << bytes << " bytes for " << owner
              << ". Use a smaller batch.";
  return memory;
}

}  // namespace

struct Event::State {
  Session session;
  EventHandle handle = session.Runtime().CreateEvent();

  ~State() {
    if (session.Alive()) session.Runtime().DestroyEvent(handle);
  }
};

Event::Event() = default;
Event::Event(Event &&) noexcept = default;
Event &Event::operator=(Event &&) noexcept = default;
Event::~Event() = default;

void Event::Record(const Stream &stream) {
  if (!stream.OnGpu()) return state_.reset();
  if (!state_) state_ = std::make_unique<State>();
  state_->session.Runtime().RecordEvent(state_->handle, stream.Native());
}

bool Event::Reached() const {
  return !state_ || state_->session.Runtime().EventReached(state_->handle);
}

void Event::Wait() const {
  if (state_) state_->session.Runtime().WaitForEvent(state_->handle);
}

struct Stream::State {
  explicit State(Priority priority)
      : handle(session.Runtime().CreateStream(priority == kHighPriority)) {}
  ~State() {
    if (!session.Alive()) return;
    // The handle must stay valid for as long as the allocator may wait on it.
    session.Runtime().DrainStream(handle);
    CuDevice::Instantiate().Allocator().RetireStream(handle);
    session.Runtime().DestroyStream(handle);
  }

  Session session;
  StreamHandle handle;
  std::mutex join_mutex;
  Event join;  // marks the other stream in RunAfter()
};

Stream::Stream(DeviceKind kind, Priority priority)
    : kind_(kind),
      state_(OnGpu() ? std::make_unique<State>(priority) : nullptr) {}

Stream::~Stream() = default;

CUstream_st *Stream::Native() const {
  KALDI_ASSERT(OnGpu());
  state_->session.Runtime();
  return state_->handle;
}

void *Stream::Allocate(size_t bytes, const char *owner) const {
  if (!OnGpu()) return AllocateOnHost(bytes, owner);
  const StreamHandle handle = Native();
  return CuDevice::Instantiate().Allocator().Allocate(bytes, handle, owner);
}

void Stream::Free(void *memory) const noexcept {
  if (!OnGpu()) return std::free(memory);
  if (memory && state_->session.Alive())
    CuDevice::Instantiate().Allocator().Free(memory);
}

void Stream::Upload(void *device, const void *host, size_t bytes) const {
  Copy(device, host, bytes);
}

void Stream::Download(void *pinned, const void *device, size_t bytes) const {
  Copy(pinned, device, bytes);
}

void Stream::CopyToHost(void *host, const void *device, size_t bytes) const {
  Copy(host, device, bytes);
  Wait();
}

void Stream::Copy(void *to, const void *from, size_t bytes) const {
  if (bytes == 0) return;
  if (OnGpu())
    state_->session.Runtime().Copy(state_->handle, to, from, bytes);
  else
    std::memmove(to, from, bytes);
}

void Stream::FillBytes(void *device, uint8 value, size_t bytes) const {
  if (bytes == 0) return;
  if (OnGpu())
    state_->session.Runtime().Fill(state_->handle, device, value, bytes);
  else
    std::memset(device, value, bytes);
}

void Stream::RunAfter(const Event &event) const {
  if (!OnGpu()) return event.Wait();
  if (event.state_)
    state_->session.Runtime().RunAfterEvent(state_->handle,
                                            event.state_->handle);
}

void Stream::RunAfter(const Stream &other) const {
  if (&other == this || !other.OnGpu()) return;
  if (!OnGpu()) return other.Wait();
  const std::lock_guard<std::mutex> lock(state_->join_mutex);
  state_->join.Record(other);
  RunAfter(state_->join);
}

void Stream::Wait() const {
  if (OnGpu()) state_->session.Runtime().WaitForStream(state_->handle);
}

struct ReplayedWork::State {
  Session session;
  GraphHandle graph = nullptr;

  ~State() {
    if (graph && session.Alive()) session.Runtime().DestroyGraph(graph);
  }
};

ReplayedWork::ReplayedWork() = default;
ReplayedWork::ReplayedWork(ReplayedWork &&) noexcept = default;
ReplayedWork &ReplayedWork::operator=(ReplayedWork &&) noexcept = default;
ReplayedWork::~ReplayedWork() = default;

void ReplayedWork::Run(const Stream &stream,
                       const std::function<void()> &queue_work) {
  if (!stream.OnGpu()) return queue_work();
  if (!state_) {
    queue_work();
    state_ = std::make_unique<State>();
    return;
  }
  GpuRuntime &runtime = state_->session.Runtime();
  if (!state_->graph)
    state_->graph = runtime.Capture(stream.Native(), queue_work);
  runtime.LaunchGraph(state_->graph, stream.Native());
}

void *AllocatePinned(DeviceKind kind, size_t bytes) {
  return kind == DeviceKind::kGpu
             ? CuDevice::Instantiate().Runtime().AllocatePinned(bytes)
             : AllocateOnHost(bytes, "a transfer buffer");
}

void FreePinned(DeviceKind kind, void *memory) noexcept {
  if (kind == DeviceKind::kCpu) return std::free(memory);
  if (memory && CuDevice::Instantiate().Enabled())
    CuDevice::Instantiate().Runtime().FreePinned(memory);
}

}  // namespace cortado
}  // namespace kaldi
