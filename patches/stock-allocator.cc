#include "patches/stock-allocator.h"

#include <cxxabi.h>
#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "device/cu-device.h"
#include "patches/host-kaldi.h"
#include "util/parse-options.h"
#include "util/stop-signal.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

namespace patch {

namespace {

void ShutDown() {
  CuDevice &device = CuDevice::Instantiate();
  device.PrintProfile();
  device.Shutdown(CuDevice::kResetContext, CuDevice::kBuffersMayRemain);
}

// Kaldi cannot be unwound, but it asks for memory all the time. So after a
// signal its threads stop here, clear of the GPU, while another thread resets
// it.
void ParkIfStopping() {
  while (IsStopping()) pause();
}

// Some of Kaldi's programs take these two from a config file.
void AdoptKaldisSettings() {
  struct Settings {
    bool cache_memory;
    float memory_proportion;
  };
  // A program that names the object has its own copy, which replaces the
  // library's.
  constexpr const char *kName = "_ZN5kaldi19g_allocator_optionsE";
  const void *symbol = dlsym(RTLD_DEFAULT, kName);
  const auto *stock = static_cast<const Settings *>(
      symbol ? symbol : StockSymbol("cudamatrix", kName));
  if (!stock) return;
  g_allocator_options.cache_memory &= stock->cache_memory;
  if (stock->memory_proportion != CuAllocatorOptions().memory_proportion)
    g_allocator_options.memory_proportion = stock->memory_proportion;
}

void Apply(const std::vector<std::pair<std::string, std::string>> &flags) {
  ParseOptions parser("");
  RegisterCuAllocatorOptions(&parser);
  for (const auto &[name, value] : flags) parser.Set(name, value);
  CheckedAllocatorOptions();
}

}  // namespace

StockAllocator &StockAllocator::Get() {
  // Never destroyed: Kaldi's static objects free memory after exit handlers.
  static auto *const allocator = new StockAllocator;
  return *allocator;
}

std::vector<const char *> StockAllocator::TakeFlags(int argc,
                                                    const char *const *argv) {
  const std::lock_guard<std::mutex> lock(mutex_);
  std::vector<const char *> rest;
  bool in_flags = true;
  for (int i = 0; i < argc; ++i) {
    const std::string word = argv[i];
    in_flags &= i == 0 || (StartsWith(word, "--") && word != "--");
    const size_t equals = word.find('=');
    std::string name = word.substr(0, equals);
    std::replace(name.begin(), name.end(), '_', '-');
    const std::string value =
        equals == std::string::npos ? "true" : word.substr(equals + 1);
    if (in_flags && name == "--use-gpu") waits_ = value == "wait";
    if (in_flags &&
        (StartsWith(name, "--cuda-memory-") || name == "--cuda-cache-memory" ||
         name == "--cuda-virtual-memory"))
      flags_.emplace_back(name.substr(2), value);
    else
      rest.push_back(argv[i]);
  }
  Apply(flags_);
  return rest;
}

void StockAllocator::Start() {
  constexpr double kGraceSeconds = 0.5;
  AdoptKaldisSettings();
  Apply(flags_);
  DeferStopSignals(kGraceSeconds, ShutDown);
  CuDevice &device = CuDevice::Instantiate();
  device.UseCurrentContextForMemory();
  // Registered after CUDA's own handler, so that it runs before.
  std::atexit([] {
    ShutDown();
    ObeyStopSignals();
  });
  device.Allocator().SetWaiting(waits_);
  stream_ = std::make_unique<Stream>(LegacyStream());
  barrier_byte_ = stream_->Allocate(1, "the patch");
}

const StockAllocator::Caller &StockAllocator::Describe(const void *address) {
  const auto [entry, is_new] =
      callers_.try_emplace(address, Caller{"Kaldi", "", 0});
  Dl_info info{};
  if (!is_new || dladdr(address, &info) == 0) return entry->second;
  Caller &caller = entry->second;
  caller.library = info.dli_fname;
  caller.library.erase(0, caller.library.rfind('/') + 1);
  caller.offset = static_cast<int>(static_cast<const char *>(address) -
                                   static_cast<const char *>(info.dli_fbase));
  if (char *name =
          abi::__cxa_demangle(info.dli_sname, nullptr, nullptr, nullptr)) {
    caller.function = name;
    caller.function = caller.function.substr(0, caller.function.find('('));
    std::free(name);
  }
  return caller;
}

void *StockAllocator::Allocate(size_t bytes, const void *caller) {
  ParkIfStopping();
  std::unique_lock<std::mutex> lock(mutex_);
  if (!stream_) Start();
  const Caller &from = Describe(caller);
  lock.unlock();  // this may wait for a neighbour
  void *memory = stream_->Allocate(bytes, from.function.c_str(),
                                   {from.library.c_str(), from.offset});
  lock.lock();
  std::vector<std::thread::id> &threads = freed_since_barrier_;
  if (threads.size() > 1 ||
      (!threads.empty() && threads[0] != std::this_thread::get_id())) {
    stream_->FillBytes(barrier_byte_, 0, 1);
    threads.clear();
  }
  return memory;
}

void StockAllocator::Free(void *memory) {
  ParkIfStopping();
  const std::lock_guard<std::mutex> lock(mutex_);
  if (!stream_) return;
  std::vector<std::thread::id> &threads = freed_since_barrier_;
  if (threads.size() < 2 &&
      (threads.empty() || threads[0] != std::this_thread::get_id()))
    threads.push_back(std::this_thread::get_id());
  stream_->Free(memory);
}

}  // namespace patch

}  // namespace cortado
}  // namespace kaldi
