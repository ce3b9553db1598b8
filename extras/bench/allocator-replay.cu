// Times allocators on the same histories of allocations and frees.

#include <dlfcn.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <map>
#include <sstream>

#include "base/random.h"
#include "device/cu-device.h"
#include "device/gpu-program.h"
#include "device/host-memory.h"
#include "device/kernel.h"
#include "util/parse-options.h"
#include "util/program.h"

namespace {

using namespace kaldi;

constexpr const char *kUsage = R"(
Replays a random history, and each file that --cuda-memory-history wrote, on
Cortado's allocator, on cudaMallocAsync and on Kaldi's allocator. With
--use-gpu=no it times only Cortado's, on host memory.

Usage: allocator-replay [options] [<history>...]
 e.g.: allocator-replay --kaldi-library=lib/libkaldi-cudamatrix.so train.tsv
)";

// No bytes means a free.
struct Step {
  size_t bytes;
  int32 slot;
};

// It ends with nothing live.
struct History {
  std::vector<Step> steps;
  std::vector<int32> unused_slots;
  int32 num_slots = 0;

  int32 Allocate(size_t bytes) {
    if (unused_slots.empty()) unused_slots.push_back(num_slots++);
    steps.push_back({std::max<size_t>(bytes, 1), unused_slots.back()});
    unused_slots.pop_back();
    return steps.back().slot;
  }
  void Free(int32 slot) {
    steps.push_back({0, slot});
    unused_slots.push_back(slot);
  }
};

// 2,000 blocks stay live. Sizes are log-uniform from 256 bytes to 64 MiB, and
// each block is as likely as any other to go next.
History RandomHistory(uint64 seed) {
  constexpr int32 kLive = 2000, kPairs = 200000;
  Rng rng(seed);
  History history;
  for (int32 i = 0; i < kPairs; ++i) {
    if (i >= kLive) history.Free(rng.Int(0, kLive - 1));
    history.Allocate(static_cast<size_t>(std::exp2(8 + 18 * rng.Uniform())));
  }
  for (int32 slot = 0; slot < kLive; ++slot) history.Free(slot);
  return history;
}

History ReadHistory(const std::string &filename) {
  std::ifstream file(filename);
  History history;
  std::map<std::string, int32> live;
  for (std::string line; std::getline(file, line);) {
    std::string seconds, event, address;
    size_t bytes = 0;
    std::istringstream(line) >> seconds >> event >> address >> bytes;
    if (event == "allocate") live[address] = history.Allocate(bytes);
    if (event == "free" && live.count(address) > 0)
      history.Free(live.extract(address).mapped());
  }
  for (const auto &entry : live) history.Free(entry.second);
  if (history.steps.empty())
    KALDI_ERR << filename
              << " has no allocations; give a file from --cuda-memory-history.";
  return history;
}

// The first pass takes memory from the driver. The median of the others is the
// steady state.
template <typename Allocate, typename Free>
void Time(const std::string &name, const std::vector<History> &passes,
          Allocate allocate, Free free) {
  std::vector<double> times;
  for (const History &history : passes) {
    std::vector<void *> blocks(history.num_slots);
    const auto start = std::chrono::steady_clock::now();
    for (const Step &step : history.steps)
      if (step.bytes > 0)
        blocks[step.slot] = allocate(step.bytes);
      else
        free(blocks[step.slot]);
    const std::chrono::duration<double, std::micro> spent =
        std::chrono::steady_clock::now() - start;
    times.push_back(2 * spent.count() /
                    static_cast<double>(history.steps.size()));
    SynchronizeGpu();
  }
  std::sort(times.begin() + 1, times.end());
  std::printf("  %-16s %.3f us a pair; %.3f in the first pass\n", name.c_str(),
              times[times.size() / 2], times[0]);
}

void TimeCortado(GpuProgram *gpu, const std::vector<History> &passes) {
  HostMemory memory(size_t{80} << 30);
  CuMemoryAllocator on_host(&memory, g_allocator_options);
  CuDevice &device = CuDevice::Instantiate();
  device.Shutdown(CuDevice::kKeepContext);  // for a new allocator
  const bool on_gpu = gpu->SelectDevice() == DeviceKind::kGpu;
  const auto stream = on_gpu ? std::make_unique<Stream>(DeviceKind::kGpu)
                             : std::make_unique<Stream>(on_host);
  Time(
      "Cortado", passes,
      [&](size_t bytes) { return stream->Allocate(bytes, "replay"); },
      [&](void *block) { stream->Free(block); });
  CuMemoryAllocator &allocator = on_gpu ? device.Allocator() : on_host;
  const CuMemoryStats stats = allocator.Stats();
  std::printf("  %-16s held %.3f times the peak live, %s\n", "",
              static_cast<double>(stats.peak_held_bytes) /
                  static_cast<double>(stats.peak_live_bytes),
              InMiB(stats.peak_live_bytes).c_str());
  allocator.Trim(0);
}

void TimeCudaPool([[maybe_unused]] const std::vector<History> &passes) {
#ifdef __CUDACC__
  const Stream stream(DeviceKind::kGpu);
  const cudaStream_t native = stream.Native();
  cudaMemPool_t pool = nullptr;
  uint64 keep_all = UINT64_MAX;
  KALDI_CUDA_CHECK(cudaDeviceGetDefaultMemPool(
      &pool, CuDevice::Instantiate().ActiveGpuId()));
  KALDI_CUDA_CHECK(cudaMemPoolSetAttribute(
      pool, cudaMemPoolAttrReleaseThreshold, &keep_all));
  Time(
      "cudaMallocAsync", passes,
      [&](size_t bytes) {
        void *block = nullptr;
        KALDI_CUDA_CHECK(cudaMallocAsync(&block, bytes, native));
        return block;
      },
      [&](void *block) { KALDI_CUDA_CHECK(cudaFreeAsync(block, native)); });
  KALDI_CUDA_CHECK(cudaMemPoolTrimTo(pool, 0));
#endif
}

// It never gives memory back, so only its first history pays for taking it.
void TimeKaldi(const std::string &path, const std::vector<History> &passes) {
  void *library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
  const auto find = [&](const char *name) {
    void *symbol = library ? dlsym(library, name) : nullptr;
    if (!symbol)
      KALDI_ERR << "Cannot use " << path << ": " << dlerror()
                << "; give a CUDA build's.";
    return symbol;
  };
  *static_cast<int32 *>(find("_ZN5kaldi8CuDevice10device_id_E")) =
      CuDevice::Instantiate().ActiveGpuId();
  void *self = find("_ZN5kaldi16g_cuda_allocatorE");
  const auto allocate = reinterpret_cast<void *(*)(void *, size_t)>(
      find("_ZN5kaldi17CuMemoryAllocator6MallocEm"));
  const auto free = reinterpret_cast<void (*)(void *, void *)>(
      find("_ZN5kaldi17CuMemoryAllocator4FreeEPv"));
  Time(
      "Kaldi", passes, [&](size_t bytes) { return allocate(self, bytes); },
      [&](void *block) { free(self, block); });
}

}  // namespace

int main(int argc, char **argv) {
  return RunProgram([&] {
    constexpr size_t kPasses = 6;
    ParseOptions po(kUsage);
    GpuProgram gpu(&po, "yes");
    std::string kaldi_library;
    po.Register("kaldi-library", &kaldi_library,
                "Kaldi's libkaldi-cudamatrix.so, to time its allocator too");
    std::vector<std::string> files = po.Arguments(argc, argv, 0, argc);
    files.insert(files.begin(), "");
    for (const std::string &file : files) {
      std::vector<History> passes(file.empty() ? 0 : kPasses,
                                  file.empty() ? History() : ReadHistory(file));
      while (passes.size() < kPasses)
        passes.push_back(RandomHistory(passes.size()));
      std::printf("%s: %zu pairs\n", file.empty() ? "random" : file.c_str(),
                  passes[0].steps.size() / 2);
      TimeCortado(&gpu, passes);
      if (CuDevice::Instantiate().Enabled()) TimeCudaPool(passes);
      if (CuDevice::Instantiate().Enabled() && !kaldi_library.empty())
        TimeKaldi(kaldi_library, passes);
      std::fflush(stdout);
    }
    return 0;
  });
}
