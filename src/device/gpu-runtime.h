// The CUDA calls that the device layer makes, free of CUDA's headers. Other
// code uses Stream and CuDevice.

#pragma once

#include <functional>
#include <string>

#include "device/cu-allocator.h"
#include "device/gpu-code.h"

struct CUevent_st;
struct CUgraphExec_st;

namespace kaldi {
inline namespace cortado {

struct GpuProperties {
  std::string name;
  int32 num_multiprocessors = 0;
  // The most that a kernel can opt in to.
  int32 shared_bytes_per_block = 0;
  int32 shared_bytes_per_multiprocessor = 0;
  int32 compute_capability = 0;  // 90 for 9.0
};

using EventHandle = CUevent_st *;
using GraphHandle = CUgraphExec_st *;

// cudaStreamLegacy.
inline StreamHandle LegacyStream() { return reinterpret_cast<StreamHandle>(1); }

// Calls act on the card that is current on the calling thread. Those of
// MemoryBackend first make the one that was last opened current.
class GpuRuntime : public MemoryBackend {
 public:
  // These two explain a result of 0 or false in `problem`.
  virtual int32 CountCards(std::string *problem) = 0;
  // Makes the card current and creates its context.
  virtual bool OpenCard(int32 card, std::string *problem) = 0;
  virtual void MakeCurrent(int32 card) noexcept = 0;
  virtual GpuProperties GetProperties(int32 card) = 0;
  virtual void WaitForCard() noexcept = 0;
  virtual void ResetCard() noexcept = 0;
  // These three need no context.
  virtual GpuCode Code() { return {}; }
  virtual int32 DriverVersion() { return 0; }
  virtual int32 Capability(int32 card) {
    return GetProperties(card).compute_capability;
  }
  // The same in every process, whichever cards are visible to it.
  virtual std::string CardId(int32 card) { return std::to_string(card); }
  // Whether this process already has the card's primary context.
  virtual bool HasContext(int32 /*card*/) { return false; }
  // Like OpenCard(), for this thread's context. Returns its card, or -1.
  virtual int32 AdoptCurrentContext() { return -1; }
  // For leaving a host's thread as it was found.
  virtual void *CurrentContext() noexcept { return nullptr; }
  virtual void RestoreContext(void * /*context*/) noexcept {}

  virtual StreamHandle CreateStream(bool high_priority) = 0;

  virtual void DestroyStream(StreamHandle stream) noexcept = 0;
  virtual void WaitForStream(StreamHandle stream) = 0;
  virtual void Copy(StreamHandle stream, void *to, const void *from,
                    size_t bytes) = 0;
  virtual void Fill(StreamHandle stream, void *to, uint8 value,
                    size_t bytes) = 0;

  virtual EventHandle CreateEvent() = 0;
  virtual void DestroyEvent(EventHandle event) noexcept = 0;
  virtual void RecordEvent(EventHandle event, StreamHandle stream) = 0;
  virtual bool EventReached(EventHandle event) = 0;
  // Sleeps rather than spins.
  virtual void WaitForEvent(EventHandle event) = 0;
  virtual void RunAfterEvent(StreamHandle stream, EventHandle event) = 0;

  virtual GraphHandle Capture(StreamHandle stream,
                              const std::function<void()> &queue_work) = 0;
  virtual void LaunchGraph(GraphHandle graph, StreamHandle stream) = 0;
  virtual void DestroyGraph(GraphHandle graph) noexcept = 0;

  virtual void *AllocatePinned(size_t bytes) = 0;
  virtual void FreePinned(void *memory) noexcept = 0;
};

// Null in a build without CUDA.
GpuRuntime *CudaRuntime();

}  // namespace cortado
}  // namespace kaldi
