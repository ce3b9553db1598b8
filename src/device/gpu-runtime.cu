#include "device/gpu-runtime.h"

#include <map>
#include <mutex>

#include "device/capture-mode.h"
#include "device/cu-device.h"
#include "device/kernel.h"

#ifdef __CUDACC__
#include "device/cuda-driver.h"
#endif

namespace kaldi {
inline namespace cortado {

#ifndef __CUDACC__

GpuRuntime *CudaRuntime() { return nullptr; }

namespace {

constexpr int kRelaxedMode = 0;
int ExchangeCaptureMode(int mode) { return mode; }

}  // namespace

#else

void internal::CheckCuda(cudaError_t status, const char *call,
                         const SourceLocation &where) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or the next launch would be blamed as well
  std::string message = std::string("CUDA error in ") + call + ": " +
                        cudaGetErrorString(status) + ".";
  if (status == cudaErrorNoKernelImageForDevice)
    message += " Configure and build again for this card's architecture.";
  throw KaldiFatalError(message, where);
}

namespace {

// For calls whose failure leaves nothing to be done.
void Ignore(cudaError_t status) {
  if (status != cudaSuccess) cudaGetLastError();
}

bool Succeeded(cudaError_t status, std::string *problem) {
  if (status != cudaSuccess) *problem = cudaGetErrorString(status);
  Ignore(status);
  return status == cudaSuccess;
}

// False if there was no room. Throws on any other failure.
bool HadRoom(CUresult status, const char *call) {
  if (status == CUDA_SUCCESS || status == CUDA_ERROR_OUT_OF_MEMORY)
    return status == CUDA_SUCCESS;
  const char *text = "unknown error";
  CudaDriver::Get().GetErrorString(status, &text);
  KALDI_ERR << "CUDA error in " << call << ": "
            << (text ? text : "unknown error")
            << ". --cuda-virtual-memory=false avoids this call.";
}

CUdeviceptr AsAddress(void *pointer) {
  return reinterpret_cast<CUdeviceptr>(pointer);
}

constexpr int kRelaxedMode = CU_STREAM_CAPTURE_MODE_RELAXED;

// Of this thread. It has the default until CUDA has started.
int ExchangeCaptureMode(int mode) {
  const auto exchange = CudaDriver::Get().ThreadExchangeStreamCaptureMode;
  auto exchanged = static_cast<CUstreamCaptureMode>(mode);
  return exchange && exchange(&exchanged) == CUDA_SUCCESS
             ? exchanged
             : CU_STREAM_CAPTURE_MODE_GLOBAL;
}

// Freeing pinned memory waits for the whole card, so it is kept for reuse.
class PinnedPool {
 public:
  void *Take(size_t bytes) {
    const std::lock_guard<std::mutex> lock(mutex_);
    void *memory = nullptr;
    if (const auto spare = spares_.lower_bound(bytes);
        spare != spares_.end() && spare->first / 2 <= bytes) {
      memory = spares_.extract(spare).mapped();
    } else {
      KALDI_CUDA_CHECK(cudaHostAlloc(
          &memory, bytes, cudaHostAllocPortable | cudaHostAllocMapped));
      sizes_[memory] = bytes;
    }
    return memory;
  }
  void GiveBack(void *memory) {
    const std::lock_guard<std::mutex> lock(mutex_);
    spares_.emplace(sizes_[memory], memory);
  }
  void FreeSpares() {
    const std::lock_guard<std::mutex> lock(mutex_);
    for (const auto &spare : spares_) {
      Ignore(cudaFreeHost(spare.second));
      sizes_.erase(spare.second);
    }
    spares_.clear();
  }

 private:
  std::mutex mutex_;
  std::map<void *, size_t> sizes_;
  std::multimap<size_t, void *> spares_;
};

class Cuda final : public GpuRuntime {
 public:
  int32 CountCards(std::string *problem) override {
    int count = 0;
    const cudaError_t status = cudaGetDeviceCount(&count);
    if (Succeeded(status, problem)) return count;
    if (status == cudaErrorInsufficientDriver)
      *problem = Code().DriverProblem(DriverVersion());
    return 0;
  }
  GpuCode Code() override { return {CUDART_VERSION, KALDI_GPU_TARGETS}; }
  int32 DriverVersion() override {
    int version = 0;
    Ignore(cudaDriverGetVersion(&version));
    return version;
  }
  int32 Capability(int32 card) override {
    int major = 0, minor = 0;
    KALDI_CUDA_CHECK(cudaDeviceGetAttribute(
        &major, cudaDevAttrComputeCapabilityMajor, card));
    KALDI_CUDA_CHECK(cudaDeviceGetAttribute(
        &minor, cudaDevAttrComputeCapabilityMinor, card));
    return 10 * major + minor;
  }
  bool OpenCard(int32 card, std::string *problem) override {
    return Succeeded(cudaSetDevice(card), problem) &&
           Succeeded(cudaFree(nullptr), problem) &&
           AdoptCurrentContext() == card;
  }
  int32 AdoptCurrentContext() override {
    context_ = CurrentContext();
    if (!context_) return -1;
    KALDI_CUDA_CHECK(cudaGetDevice(&card_));
    return card_;
  }
  void *CurrentContext() noexcept override {
    CUcontext context = nullptr;
    if (const auto get = CudaDriver::Get().CtxGetCurrent) get(&context);
    return context;
  }
  void RestoreContext(void *context) noexcept override {
    if (context)
      CudaDriver::Get().CtxSetCurrent(static_cast<CUcontext>(context));
  }
  void MakeCurrent(int32 /*card*/) noexcept override { Enter(); }
  std::string CardId(int32 card) override {
    char id[32] = "";
    Ignore(cudaDeviceGetPCIBusId(id, sizeof(id), card));
    return id;
  }
  bool HasContext(int32 card) override {
    unsigned flags = 0;
    int active = 0;
    CudaDriver::Get().DevicePrimaryCtxGetState(card, &flags, &active);
    return active != 0;
  }
  GpuProperties GetProperties(int32 card) override {
    cudaDeviceProp all;
    KALDI_CUDA_CHECK(cudaGetDeviceProperties(&all, card));
    return {all.name, all.multiProcessorCount,
            static_cast<int32>(
                std::max(all.sharedMemPerBlockOptin, all.sharedMemPerBlock)),
            static_cast<int32>(all.sharedMemPerMultiprocessor),
            10 * all.major + all.minor};
  }
  void WaitForCard() noexcept override {
    const std::lock_guard<std::recursive_mutex> lock(capture_mutex_);
    Ignore(cudaDeviceSynchronize());
    pinned_.FreeSpares();
  }
  void ResetCard() noexcept override { Ignore(cudaDeviceReset()); }

  void *AcquireSegment(size_t bytes) override {
    Enter();
    void *segment = nullptr;
    const cudaError_t status = cudaMalloc(&segment, bytes);
    if (status == cudaErrorMemoryAllocation) {
      Ignore(status);
      return nullptr;
    }
    internal::CheckCuda(status, "cudaMalloc", KALDI_HERE);
    return segment;
  }
  void ReleaseSegment(void *segment, StreamHandle last_user) noexcept override {
    const std::lock_guard<std::recursive_mutex> lock(capture_mutex_);
    Enter();
    if (last_user) Ignore(cudaStreamSynchronize(last_user));
    Ignore(cudaFree(segment));
  }
  Capacity GetCapacity() override {
    Enter();
    Capacity capacity{};
    KALDI_CUDA_CHECK(
        cudaMemGetInfo(&capacity.free_bytes, &capacity.total_bytes));
    return capacity;
  }

  size_t PageBytes() override {
    const CudaDriver &driver = CudaDriver::Get();
    int supported = 0;
    driver.DeviceGetAttribute(
        &supported, CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED,
        card_);
    const CUmemAllocationProp kind = KindOfPages();
    size_t bytes = 0;
    if (supported)
      driver.MemGetAllocationGranularity(&bytes, &kind,
                                         CU_MEM_ALLOC_GRANULARITY_RECOMMENDED);
    return bytes;
  }
  void *ReserveAddresses(size_t bytes) override {
    Enter();
    CUdeviceptr first = 0;
    const CUresult status =
        CudaDriver::Get().MemAddressReserve(&first, bytes, 0, 0, 0);
    return status == CUDA_SUCCESS ? reinterpret_cast<void *>(first) : nullptr;
  }
  void FreeAddresses(void *first, size_t bytes) noexcept override {
    CudaDriver::Get().MemAddressFree(AsAddress(first), bytes);
  }
  bool Map(void *first, size_t bytes) override {
    Enter();
    const CudaDriver &driver = CudaDriver::Get();
    const CUmemAllocationProp kind = KindOfPages();
    CUmemGenericAllocationHandle pages = 0;
    if (!HadRoom(driver.MemCreate(&pages, bytes, &kind, 0), "cuMemCreate"))
      return false;
    const CUresult mapped = driver.MemMap(AsAddress(first), bytes, 0, pages, 0);
    driver.MemRelease(pages);  // they last for as long as they are mapped
    if (!HadRoom(mapped, "cuMemMap")) return false;
    const CUmemAccessDesc access = {kind.location,
                                    CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    const CUresult opened =
        driver.MemSetAccess(AsAddress(first), bytes, &access, 1);
    if (opened != CUDA_SUCCESS) Unmap(first, bytes);
    return HadRoom(opened, "cuMemSetAccess");
  }
  void Unmap(void *first, size_t bytes) noexcept override {
    Enter();
    CudaDriver::Get().MemUnmap(AsAddress(first), bytes);
  }

  StreamHandle CreateStream(bool high_priority) override {
    int lowest = 0, highest = 0;
    KALDI_CUDA_CHECK(cudaDeviceGetStreamPriorityRange(&lowest, &highest));
    cudaStream_t stream = nullptr;
    KALDI_CUDA_CHECK(cudaStreamCreateWithPriority(
        &stream, cudaStreamNonBlocking, high_priority ? highest : lowest));
    return stream;
  }
  void DrainStream(StreamHandle stream) noexcept override {
    Enter();
    // Memory of the legacy stream is also used on those that it orders, and
    // recording an event puts it behind their work.
    cudaEvent_t event = nullptr;
    if (stream == cudaStreamLegacy) {
      Ignore(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
      Ignore(cudaEventRecord(event, stream));
    }
    Ignore(cudaStreamSynchronize(stream));
    if (event) DestroyEvent(event);
  }
  void DestroyStream(StreamHandle stream) noexcept override {
    Ignore(cudaStreamDestroy(stream));
  }
  void WaitForStream(StreamHandle stream) override {
    KALDI_CUDA_CHECK(cudaStreamSynchronize(stream));
  }
  void Copy(StreamHandle stream, void *to, const void *from,
            size_t bytes) override {
    KALDI_CUDA_CHECK(
        cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream));
  }
  void Fill(StreamHandle stream, void *to, uint8 value, size_t bytes) override {
    KALDI_CUDA_CHECK(cudaMemsetAsync(to, value, bytes, stream));
  }

  EventHandle CreateEvent() override {
    cudaEvent_t event = nullptr;
    KALDI_CUDA_CHECK(cudaEventCreateWithFlags(
        &event, cudaEventDisableTiming | cudaEventBlockingSync));
    return event;
  }
  void DestroyEvent(EventHandle event) noexcept override {
    Ignore(cudaEventDestroy(event));
  }
  void RecordEvent(EventHandle event, StreamHandle stream) override {
    KALDI_CUDA_CHECK(cudaEventRecord(event, stream));
  }
  bool EventReached(EventHandle event) override {
    const cudaError_t status = cudaEventQuery(event);
    if (status == cudaErrorNotReady) {
      Ignore(status);
      return false;
    }
    internal::CheckCuda(status, "cudaEventQuery", KALDI_HERE);
    return true;
  }
  void WaitForEvent(EventHandle event) override {
    KALDI_CUDA_CHECK(cudaEventSynchronize(event));
  }
  void RunAfterEvent(StreamHandle stream, EventHandle event) override {
    KALDI_CUDA_CHECK(cudaStreamWaitEvent(stream, event, 0));
  }

  GraphHandle Capture(StreamHandle stream,
                      const std::function<void()> &queue_work) override {
    cudaGraph_t graph = Record(stream, queue_work);
    cudaGraphExec_t executable = nullptr;
    const cudaError_t status = cudaGraphInstantiateWithFlags(
        &executable, graph, cudaGraphInstantiateFlagUseNodePriority);
    Ignore(cudaGraphDestroy(graph));
    internal::CheckCuda(status, "cudaGraphInstantiateWithFlags", KALDI_HERE);
    return executable;
  }
  void LaunchGraph(GraphHandle graph, StreamHandle stream) override {
    KALDI_CUDA_CHECK(cudaGraphLaunch(graph, stream));
  }
  void DestroyGraph(GraphHandle graph) noexcept override {
    Ignore(cudaGraphExecDestroy(graph));
  }

  void *AllocatePinned(size_t bytes) override { return pinned_.Take(bytes); }
  void FreePinned(void *memory) noexcept override {
    pinned_.GiveBack(memory);
    if (!CuDevice::Instantiate().Enabled()) pinned_.FreeSpares();
  }

 private:
  void Enter() noexcept {
    RestoreContext(context_);
    ExchangeCaptureMode(kRelaxedMode);
  }

  CUmemAllocationProp KindOfPages() const {
    CUmemAllocationProp kind = {};
    kind.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    kind.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    kind.location.id = card_;
    return kind;
  }

  cudaGraph_t Record(StreamHandle stream,
                     const std::function<void()> &queue_work) {
    const std::lock_guard<std::recursive_mutex> lock(capture_mutex_);
    // Relaxed, so that other threads may go on allocating and copying.
    KALDI_CUDA_CHECK(
        cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
    cudaGraph_t graph = nullptr;
    try {
      queue_work();
    } catch (...) {
      Ignore(cudaStreamEndCapture(stream, &graph));
      if (graph) Ignore(cudaGraphDestroy(graph));
      throw;
    }
    KALDI_CUDA_CHECK(cudaStreamEndCapture(stream, &graph));
    return graph;
  }

  // Freeing waits for the whole card, which would spoil a capture.
  std::recursive_mutex capture_mutex_;
  PinnedPool pinned_;
  // The last that was opened.
  int card_ = 0;
  void *context_ = nullptr;
};

}  // namespace

GpuRuntime *CudaRuntime() {
  // Never destroyed: buffers with static lifetime may be released after it.
  static GpuRuntime *const runtime = new Cuda;
  return runtime;
}

#endif

RelaxedCaptureMode::RelaxedCaptureMode()
    : previous_(ExchangeCaptureMode(kRelaxedMode)) {}

RelaxedCaptureMode::~RelaxedCaptureMode() { ExchangeCaptureMode(previous_); }

}  // namespace cortado
}  // namespace kaldi
