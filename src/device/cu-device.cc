#include "device/cu-device.h"

#include <unistd.h>

#include <chrono>
#include <thread>

#include "base/kaldi-error.h"

namespace kaldi {
inline namespace cortado {

CuDevice &CuDevice::Instantiate() {
  // Never destroyed: CUDA may be gone by the time static objects are.
  static CuDevice *const device = new CuDevice(CudaRuntime());
  return *device;
}

void CuDevice::SelectGpuId(const std::string &use_gpu) {
  if (use_gpu != "yes" && use_gpu != "no" && use_gpu != "optional" &&
      use_gpu != "wait")
    KALDI_ERR << "--use-gpu is '" << use_gpu
              << "'; give yes, no, optional or wait.";
  g_allocator_options.Check();
  const std::lock_guard<std::mutex> lock(mutex_);
  if (use_gpu == "no" || Enabled()) return;

  std::string problem =
      runtime_ ? "no card is visible" : "this build has no GPU support";
  const int32 num_cards = runtime_ ? runtime_->CountCards(&problem) : 0;
  for (int32 attempt = 0; num_cards > 0; ++attempt) {
    if (OpenRoomiestCard(num_cards, &problem)) return StartSession();
    if (use_gpu != "wait") break;
    if (attempt == 0) KALDI_WARN << "Waiting for a GPU: " << problem << ".";
    std::this_thread::sleep_for(std::chrono::seconds(1));
  }
  if (use_gpu != "optional")
    KALDI_ERR << "--use-gpu=" << use_gpu
              << ", but no GPU can be used: " << problem
              << ". Pass --use-gpu=no or --use-gpu=optional to run on the CPU.";
  KALDI_LOG << "Running on the CPU: " << problem << ".";
}

// Looking at a card costs a context, so the first that is mostly free will do.
// Starting from the process id spreads jobs that start together.
bool CuDevice::OpenRoomiestCard(int32 num_cards, std::string *problem) {
  int32 roomiest = -1;
  size_t most_free = 0;
  for (int32 i = 0; i < num_cards; ++i) {
    card_ = (getpid() % num_cards + i) % num_cards;
    if (!runtime_->OpenCard(card_, problem)) continue;
    if (num_cards == 1) return true;
    const MemoryBackend::Capacity capacity = runtime_->GetCapacity();
    if (capacity.free_bytes > capacity.total_bytes / 4 * 3) return true;
    if (capacity.free_bytes > most_free) {
      most_free = capacity.free_bytes;
      roomiest = card_;
    }
    runtime_->ResetCard();
  }
  card_ = roomiest;
  return card_ >= 0 && runtime_->OpenCard(card_, problem);
}

void CuDevice::StartSession() {
  properties_ = runtime_->GetProperties(card_);
  allocator_ =
      std::make_unique<CuMemoryAllocator>(runtime_, g_allocator_options);
  session_ = ++num_sessions_;
  KALDI_LOG << "Using GPU " << card_ << ", " << properties_.name << ".";
}

GpuRuntime &CuDevice::Runtime() const {
  if (!Enabled())
    KALDI_ERR << "No GPU is selected; call "
                 "CuDevice::Instantiate().SelectGpuId() first.";
  runtime_->MakeCurrent(card_);
  return *runtime_;
}

const GpuProperties &CuDevice::Properties() const {
  Runtime();
  return properties_;
}

CuMemoryAllocator &CuDevice::Allocator() const {
  Runtime();
  return *allocator_;
}

void CuDevice::PrintProfile() const {
  if (!Enabled()) return;
  const CuMemoryStats stats = allocator_->Stats();
  KALDI_LOG << "GPU memory peaked at " << (stats.peak_live_bytes >> 20)
            << " MiB in use and " << (stats.peak_held_bytes >> 20)
            << " MiB held, over " << stats.num_allocations
            << " allocations from " << stats.num_segments_acquired
            << " segments.";
}

void CuDevice::Shutdown(ContextFate fate) noexcept {
  const std::lock_guard<std::mutex> lock(mutex_);
  if (!Enabled()) return;
  session_ = 0;
  runtime_->MakeCurrent(card_);
  runtime_->WaitForCard();
  allocator_.reset();
  if (fate == kResetContext) runtime_->ResetCard();
}

}  // namespace cortado
}  // namespace kaldi
