#include "device/cu-device.h"

#include <algorithm>
#include <chrono>
#include <map>
#include <numeric>
#include <thread>

#include "base/kaldi-error.h"
#include "util/stop-signal.h"

namespace kaldi {
inline namespace cortado {

namespace {

bool use_tensor_cores = false, use_tf32_compute = false;

void CheckAllocatorSettings() {
  CheckedAllocatorOptions();
  KALDI_VLOG(1) << "GPU memory settings: " << g_allocator_options.ToString();
}

}  // namespace

CuDevice &CuDevice::Instantiate() {
  // Never destroyed: CUDA may be gone by the time static objects are.
  static CuDevice *const device = new CuDevice(CudaRuntime());
  return *device;
}

void RegisterTensorFloat32Flags(OptionsItf *options, bool *tensor_cores,
                                bool *tf32_compute) {
  options->Register("cuda-use-tensor-cores", tensor_cores,
                    "The same as --cuda-use-tf32-compute, but the batched "
                    "decoders and the trainers also keep layers in 16 bits");
  options->Register(
      "cuda-use-tf32-compute", tf32_compute,
      "Whether the GPU multiplies matrices in TF32 on tensor cores, or in "
      "strict FP32. If neither flag is given, the program chooses");
}

void CuDevice::RegisterDeviceOptions(OptionsItf *options) {
  RegisterTensorFloat32Flags(options, &use_tensor_cores, &use_tf32_compute);
}

void CuDevice::EnableTensorCores(bool enable) { use_tensor_cores = enable; }

bool CuDevice::WantsTensorCores() { return use_tensor_cores; }

bool CuDevice::WantsTensorFloat32() {
  return use_tensor_cores || use_tf32_compute;
}

void CuDevice::SelectGpuId(const std::string &use_gpu, int32 card) {
  if (use_gpu != "yes" && use_gpu != "no" && use_gpu != "optional" &&
      use_gpu != "wait")
    KALDI_ERR << "--use-gpu is '" << use_gpu
              << "'; give yes, no, optional or wait.";
  CheckAllocatorSettings();
  const std::lock_guard<std::mutex> lock(mutex_);
  if (use_gpu == "no") return;
  if (Enabled() && card != kAnyCard && card != card_)
    KALDI_ERR << "This process uses GPU " << card_
              << ", so it cannot also use GPU " << card
              << "; start a process for each card.";
  if (Enabled()) return;

  std::string problem =
      runtime_ ? "no card is visible" : "this build has no GPU support";
  std::vector<int32> cards(runtime_ ? runtime_->CountCards(&problem) : 0);
  std::iota(cards.begin(), cards.end(), 0);
  if (card != kAnyCard && !cards.empty()) {
    if (card < 0 || card > cards.back())
      KALDI_ERR << "There is no GPU " << card << "; choose from 0 to "
                << cards.back() << ".";
    cards.assign(1, card);
  }
  // Waiting would not help these.
  cards.erase(std::remove_if(
                  cards.begin(), cards.end(),
                  [&](int32 number) { return !CheckCode(number, &problem); }),
              cards.end());
  for (int32 attempt = 0; !cards.empty(); ++attempt) {
    if (OpenBestCard(cards, &problem)) return StartSession(use_gpu == "wait");
    claim_.Drop();
    if (use_gpu != "wait") break;
    if (attempt == 0) KALDI_WARN << "Waiting for a GPU: " << problem << ".";
    std::this_thread::sleep_for(std::chrono::seconds(1));
    ThrowIfStopping();
  }
  if (use_gpu != "optional")
    KALDI_ERR << "--use-gpu=" << use_gpu
              << ", but no GPU can be used: " << problem
              << ". Pass --use-gpu=no or --use-gpu=optional to run on the CPU.";
  KALDI_LOG << "Running on the CPU: " << problem << ".";
}

GpuCode::Fit CuDevice::FitOn(int32 card) const {
  return runtime_->Code().FitOn(runtime_->Capability(card),
                                runtime_->DriverVersion());
}

bool CuDevice::CheckCode(int32 card, std::string *problem) const {
  const GpuCode::Fit fit = FitOn(card);
  if (fit.kind == GpuCode::Fit::kNone) *problem = fit.problem;
  if (fit.kind == GpuCode::Fit::kNeedsCompiling)
    KALDI_WARN << "There is no native code for GPU " << card << ": "
               << fit.problem << ".";
  return fit.kind != GpuCode::Fit::kNone;
}

std::vector<std::string> CuDevice::Describe() const {
  if (!runtime_) return {"Build: without CUDA"};
  const int32 driver = runtime_->DriverVersion();
  std::vector<std::string> lines = {
      "Build: " + runtime_->Code().ToString(),
      "Driver: " +
          (driver > 0 ? "for CUDA " + CudaVersionName(driver) : "none")};
  std::string problem;
  const int32 count = runtime_->CountCards(&problem);
  for (int32 card = 0; card < count; ++card) {
    constexpr const char *kFits[] = {
        "runs native code", "must compile PTX first", "cannot run this build"};
    lines.push_back("GPU " + std::to_string(card) + ": " +
                    runtime_->GetProperties(card).name + ", capability " +
                    CapabilityName(runtime_->Capability(card)) + ", " +
                    kFits[FitOn(card).kind]);
  }
  return lines;
}

void CuDevice::UseCurrentContext() { AdoptContext(true); }

void CuDevice::UseCurrentContextForMemory() { AdoptContext(false); }

void CuDevice::AdoptContext(bool runs_kernels) {
  CheckAllocatorSettings();
  const std::lock_guard<std::mutex> lock(mutex_);
  if (Enabled())
    KALDI_ERR << "A GPU is already selected; call Shutdown() first.";
  card_ = runtime_ ? runtime_->AdoptCurrentContext() : -1;
  if (card_ < 0)
    KALDI_ERR << "This thread has no CUDA context; make one current, or call "
                 "SelectGpuId().";
  if (std::string problem; runs_kernels && !CheckCode(card_, &problem))
    KALDI_ERR << "GPU " << card_ << " cannot be used: " << problem << ".";
  Claim({card_});
  StartSession(false);
}

int32 CuDevice::Claim(const std::vector<int32> &cards) {
  std::vector<std::string> ids;
  ids.reserve(cards.size());
  for (const int32 card : cards) ids.push_back(runtime_->CardId(card));
  return cards[claim_.TakeLeastClaimed(ids)];
}

// Looking at a card costs a context, so the least claimed that is mostly free
// will do. Failing that, jobs spread over those that have about the most room.
bool CuDevice::OpenBestCard(std::vector<int32> cards, std::string *problem) {
  std::map<int32, size_t> free_bytes;
  size_t most_free = 0;
  while (!cards.empty()) {
    card_ = Claim(cards);
    cards.erase(std::find(cards.begin(), cards.end(), card_));
    const bool is_shared = runtime_->HasContext(card_);
    if (!runtime_->OpenCard(card_, problem)) continue;
    if (cards.empty() && free_bytes.empty()) return true;
    const MemoryBackend::Capacity capacity = runtime_->GetCapacity();
    if (capacity.free_bytes > capacity.total_bytes / 4 * 3) return true;
    free_bytes[card_] = capacity.free_bytes;
    most_free = std::max(most_free, capacity.free_bytes);
    if (!is_shared) runtime_->ResetCard();
  }
  for (const auto &[card, bytes] : free_bytes)
    if (bytes >= most_free / 4 * 3) cards.push_back(card);
  if (cards.empty()) return false;
  card_ = Claim(cards);
  return runtime_->OpenCard(card_, problem);
}

void CuDevice::StartSession(bool waits) {
  properties_ = runtime_->GetProperties(card_);
  // The settings come last, so that if they fail the card can still be shut
  // down.
  allocator_ =
      std::make_unique<CuMemoryAllocator>(runtime_, CuAllocatorOptions());
  allocator_->SetWaiting(waits);
  session_ = ++num_sessions_;
  KALDI_LOG << "Using GPU " << card_ << ", " << properties_.name << ".";
  allocator_->SetOptions(g_allocator_options);
}

void CuDevice::SetAllocatorOptions(const CuAllocatorOptions &options) const {
  options.Check();
  if (Enabled()) Allocator().SetOptions(options);
  g_allocator_options = options;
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

void CuDevice::AtShutdown(std::function<void()> release) {
  const std::lock_guard<std::mutex> lock(mutex_);
  at_shutdown_.push_back(std::move(release));
}

void CuDevice::Shutdown(ContextFate fate, Leftovers leftovers) noexcept {
  const std::lock_guard<std::mutex> lock(mutex_);
  if (!Enabled()) return;
  for (; !at_shutdown_.empty(); at_shutdown_.pop_back()) at_shutdown_.back()();
  session_ = 0;
  runtime_->MakeCurrent(card_);
  runtime_->WaitForCard();
  if (const auto owners = allocator_->Owners();
      !owners.empty() && leftovers == kNoBuffersRemain)
    KALDI_WARN << "The GPU is shut down under buffers that can no longer be "
                  "used, such as "
               << InMiB(owners[0].second) << " of " << owners[0].first
               << "; destroy them first.";
  allocator_.reset();
  claim_.Drop();
  if (fate != kResetContext) return;
  last_reset_session_ = num_sessions_;
  runtime_->ResetCard();
  KALDI_LOG << "Reset GPU " << card_ << ".";
}

void SynchronizeGpu() {
  const CuDevice &device = CuDevice::Instantiate();
  if (device.Enabled()) device.Runtime().WaitForCard();
}

}  // namespace cortado
}  // namespace kaldi
