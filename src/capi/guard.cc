#include "capi/guard.h"

#include "base/kaldi-error.h"
#include "capi/cortado.h"
#include "device/capture-mode.h"
#include "device/gpu-runtime.h"
#include "util/command-policy.h"

namespace kaldi {
inline namespace cortado {

namespace {

thread_local std::string last_error;

}  // namespace

int Guard(const char *function, std::initializer_list<const void *> required,
          const std::function<void()> &body) noexcept {
  try {
    for (const void *pointer : required)
      if (!pointer) KALDI_ERR << function << " was given a null pointer.";
    body();
    return 0;
  } catch (const std::exception &error) {
    last_error = error.what();
  } catch (...) {
    last_error = "Unknown exception.";
  }
  return -1;
}

int GuardGpu(const char *function, std::initializer_list<const void *> required,
             const std::function<void()> &body) noexcept {
  const RelaxedCaptureMode relaxed;
  GpuRuntime *runtime = CudaRuntime();
  void *context = runtime ? runtime->CurrentContext() : nullptr;
  const int status = Guard(function, required, body);
  if (context) runtime->RestoreContext(context);
  return status;
}

}  // namespace cortado
}  // namespace kaldi

int32_t cortado_api_version() { return CORTADO_API_VERSION; }

int cortado_forbid_commands() {
  return kaldi::Guard(__func__, {}, kaldi::ForbidCommands);
}

const char *cortado_last_error() { return kaldi::last_error.c_str(); }
