#include <map>

#include "capi/cortado.h"
#include "capi/guard.h"
#include "device/cu-device.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"

using namespace kaldi;

int cortado_set_option(const char *name, const char *value) {
  return GuardGpu(__func__, {name, value}, [&] {
    CuAllocatorOptions options = g_allocator_options;
    ParseOptions parser("");
    options.Register(&parser);
    if (std::string_view(name).substr(0, 4) != "cuda")
      KALDI_ERR << "There is no allocator option named " << name << ".";
    parser.Set(name, value);
    options.Check();
    if (const CuDevice &device = CuDevice::Instantiate(); device.Enabled())
      device.Allocator().SetOptions(options);
    g_allocator_options = options;
  });
}

int cortado_select_gpu(int32_t card) {
  return GuardGpu(__func__, {},
                  [&] { CuDevice::Instantiate().SelectGpuId("yes", card); });
}

int cortado_shutdown(int reset_context) {
  return GuardGpu(__func__, {}, [&] {
    CuDevice::Instantiate().Shutdown(reset_context ? CuDevice::kResetContext
                                                   : CuDevice::kKeepContext);
  });
}

int cortado_memory_stat(const char *name, int64_t *value) {
  return GuardGpu(__func__, {name, value}, [&] {
    const CuDevice &device = CuDevice::Instantiate();
    const CuMemoryStats stats =
        device.Enabled() ? device.Allocator().Stats() : CuMemoryStats();
    const std::map<std::string, size_t> by_name = {
        {"live_bytes", stats.live_bytes},
        {"held_bytes", stats.held_bytes},
        {"peak_live_bytes", stats.peak_live_bytes},
        {"peak_held_bytes", stats.peak_held_bytes},
        {"num_allocations", stats.num_allocations}};
    if (by_name.count(name) == 0)
      KALDI_ERR << "There is no memory statistic named " << name << ".";
    *value = static_cast<int64_t>(by_name.at(name));
  });
}

int cortado_trim_memory(size_t bytes) {
  return GuardGpu(__func__, {}, [&] {
    if (const CuDevice &device = CuDevice::Instantiate(); device.Enabled())
      device.Allocator().Trim(bytes);
  });
}

int cortado_dump_memory_history(const char *filename) {
  return GuardGpu(__func__, {filename}, [&] {
    const CuMemoryAllocator &allocator = CuDevice::Instantiate().Allocator();
    WriteTo(filename, [&](std::ostream &os) { allocator.DumpHistory(os); });
  });
}
