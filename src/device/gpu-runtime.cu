#include "device/gpu-runtime.h"

#include <mutex>

#include "device/kernel.h"

namespace kaldi {
inline namespace cortado {

#ifndef __CUDACC__

GpuRuntime *CudaRuntime() { return nullptr; }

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

class Cuda final : public GpuRuntime {
 public:
  int32 CountCards(std::string *problem) override {
    int count = 0;
    const cudaError_t status = cudaGetDeviceCount(&count);
    if (Succeeded(status, problem)) return count;
    if (status == cudaErrorInsufficientDriver)
      *problem = "the NVIDIA driver is missing, or too old for this build";
    return 0;
  }
  bool OpenCard(int32 card, std::string *problem) override {
    return Succeeded(cudaSetDevice(card), problem) &&
           Succeeded(cudaFree(nullptr), problem);
  }
  void MakeCurrent(int32 card) noexcept override {
    Ignore(cudaSetDevice(card));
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
  void WaitForCard() noexcept override { Ignore(cudaDeviceSynchronize()); }
  void ResetCard() noexcept override { Ignore(cudaDeviceReset()); }

  void *AcquireSegment(size_t bytes) override {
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
    if (last_user) Ignore(cudaStreamSynchronize(last_user));
    Ignore(cudaFree(segment));
  }
  Capacity GetCapacity() override {
    Capacity capacity{};
    KALDI_CUDA_CHECK(
        cudaMemGetInfo(&capacity.free_bytes, &capacity.total_bytes));
    return capacity;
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
    Ignore(cudaStreamSynchronize(stream));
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

  void *AllocatePinned(size_t bytes) override {
    void *memory = nullptr;
    KALDI_CUDA_CHECK(cudaHostAlloc(
        &memory, bytes, cudaHostAllocPortable | cudaHostAllocMapped));
    return memory;
  }
  void FreePinned(void *memory) noexcept override {
    const std::lock_guard<std::recursive_mutex> lock(capture_mutex_);
    Ignore(cudaFreeHost(memory));
  }

 private:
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
};

}  // namespace

GpuRuntime *CudaRuntime() {
  // Never destroyed: buffers with static lifetime may be released after it.
  static GpuRuntime *const runtime = new Cuda;
  return runtime;
}

#endif

}  // namespace cortado
}  // namespace kaldi
