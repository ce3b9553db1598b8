#include "device/stream.h"

#include <cstdlib>
#include <cstring>
#include <mutex>
#include <set>

#include "device/gpu-session.h"
#include "device/scratch-memory.h"
#include "util/stop-signal.h"

namespace kaldi {
inline namespace cortado {

namespace {

// Several Streams may borrow one handle. Returns whether any still does.
bool CountBorrowers(StreamHandle handle, bool adds) {
  static std::mutex mutex;
  static auto *const borrowed = new std::multiset<StreamHandle>;
  const std::lock_guard<std::mutex> lock(mutex);
  if (adds)
    borrowed->insert(handle);
  else
    borrowed->erase(borrowed->find(handle));
  return borrowed->count(handle) > 0;
}

void *TryAllocateOnHost(size_t bytes) {
  constexpr size_t kAlignment = 256;
  void *memory = nullptr;
  return posix_memalign(&memory, kAlignment, bytes ? bytes : 1) == 0 ? memory
                                                                     : nullptr;
}

void *AllocateOnHost(size_t bytes, const char *owner) {
  void *memory = TryAllocateOnHost(bytes);
  if (!memory)
    throw OutOfMemoryError("Out of memory: requested " + std::to_string(bytes) +
                               " bytes for " + owner + ". Use a smaller batch.",
                           KALDI_HERE);
  return memory;
}

}  // namespace

struct Event::State {
  GpuSession session;
  EventHandle handle = session.Runtime().CreateEvent();

  ~State() {
    if (GpuRuntime *runtime = session.RuntimeForRelease())
      runtime->DestroyEvent(handle);
  }
};

Event::Event() = default;
Event::Event(Event &&) noexcept = default;
Event &Event::operator=(Event &&) noexcept = default;
Event::~Event() = default;

void Event::Record(const Stream &stream) {
  if (!stream.OnGpu()) return state_.reset();
  Record(stream.Native());
}

void Event::Record(CUstream_st *native) {
  if (!state_) state_ = std::make_unique<State>();
  state_->session.Runtime().RecordEvent(state_->handle,
                                        native ? native : LegacyStream());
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
  explicit State(StreamHandle native) : handle(native), is_borrowed(true) {
    session.Runtime();
    CountBorrowers(handle, true);
  }
  ~State() {
    const bool is_last = !is_borrowed || !CountBorrowers(handle, false);
    GpuRuntime *runtime = session.RuntimeForRelease();
    // The handle must stay valid for as long as the allocator may wait on it.
    if (session.Alive()) {
      runtime->DrainStream(handle);
      if (is_last) session.Allocator().RetireStream(handle);
    }
    if (runtime && !is_borrowed) runtime->DestroyStream(handle);
  }

  GpuSession session;
  StreamHandle handle;
  bool is_borrowed = false;
  std::mutex join_mutex;
  Event join;  // marks the other stream in RunAfter()
};

Stream::Stream(DeviceKind kind, Priority priority)
    : kind_(kind),
      state_(OnGpu() ? std::make_unique<State>(priority) : nullptr) {}

// To the allocator a null handle means no stream, so it gets CUDA's other name
// for it.
Stream::Stream(CUstream_st *native)
    : kind_(DeviceKind::kGpu),
      state_(std::make_unique<State>(native ? native : LegacyStream())) {}

Stream::Stream(CuMemoryAllocator &allocator)
    : kind_(DeviceKind::kCpu), host_allocator_(&allocator) {}

Stream::~Stream() = default;

CUstream_st *Stream::Native() const {
  KALDI_ASSERT(OnGpu());
  ThrowIfStopping();
  state_->session.Runtime();
  return state_->handle;
}

void Stream::RequireDevice() const {
  if (OnGpu()) state_->session.Require();
}

void *Stream::Allocate(size_t bytes, const char *owner, CallSite site) const {
  if (void *memory = scratch_ ? scratch_->Take(bytes) : nullptr) return memory;
  if (host_allocator_)
    return host_allocator_->Allocate(bytes, nullptr, owner, site);
  if (!OnGpu()) return AllocateOnHost(bytes, owner);
  RequireDevice();
  return state_->session.Allocator().Allocate(bytes, state_->handle, owner,
                                              site);
}

void *Stream::TryAllocate(size_t bytes, const char *owner,
                          CallSite site) const {
  if (host_allocator_)
    return host_allocator_->TryAllocate(bytes, nullptr, owner, site);
  if (!OnGpu()) return TryAllocateOnHost(bytes);
  RequireDevice();
  return state_->session.Allocator().TryAllocate(bytes, state_->handle, owner,
                                                 site);
}

void Stream::Free(void *memory) const noexcept {
  if (scratch_ && scratch_->Holds(memory)) return;
  if (host_allocator_) return host_allocator_->Free(memory);
  if (!OnGpu()) return std::free(memory);
  if (state_->session.Alive()) state_->session.Allocator().Free(memory);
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
  GpuSession session;
  GraphHandle graph = nullptr;
  std::vector<void *> scratch;  // freed by the work while it was recorded

  void Record(StreamHandle stream, const std::function<void()> &queue_work) {
    CuMemoryAllocator &allocator = session.Allocator();
    allocator.BeginCapture();
    try {
      graph = session.Runtime().Capture(stream, queue_work);
    } catch (...) {
      for (void *memory : allocator.EndCapture()) allocator.Free(memory);
      throw;
    }
    scratch = allocator.EndCapture();
  }

  ~State() {
    GpuRuntime *runtime = session.RuntimeForRelease();
    if (graph && runtime) runtime->DestroyGraph(graph);
    if (session.Alive())
      for (void *memory : scratch) session.Allocator().Free(memory);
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
  if (!state_->graph) state_->Record(stream.Native(), queue_work);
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

PinnedDeleter::PinnedDeleter(DeviceKind kind)
    : session_(kind == DeviceKind::kGpu ? CuDevice::Instantiate().Session()
                                        : 0) {}

void PinnedDeleter::operator()(void *memory) const noexcept {
  if (session_ == 0) return std::free(memory);
  if (GpuRuntime *runtime = GpuSession(session_).RuntimeForRelease())
    runtime->FreePinned(memory);
}

void PinnedDeleter::RequireDevice() const {
  if (session_ != 0) GpuSession(session_).Require();
}

}  // namespace cortado
}  // namespace kaldi
