// The calls of CUDA's driver that its runtime lacks; for nvcc only. The driver
// is loaded when first needed, so that programs start where there is none.

#pragma once

#include <cuda.h>
#include <dlfcn.h>

namespace kaldi {
inline namespace cortado {

// A function that the driver lacks is null.
class CudaDriver {
  void *const library_ = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_LOCAL);

  template <typename Function>
  Function Find(const char *name) const {
    return reinterpret_cast<Function>(library_ ? dlsym(library_, name)
                                               : nullptr);
  }

 public:
  static const CudaDriver &Get() {
    static const CudaDriver driver;
    return driver;
  }

#define KALDI_DRIVER_FUNCTION(name) \
  decltype(&cu##name) const name = Find<decltype(&cu##name)>("cu" #name)
  KALDI_DRIVER_FUNCTION(CtxGetCurrent);
  KALDI_DRIVER_FUNCTION(CtxSetCurrent);
  KALDI_DRIVER_FUNCTION(DeviceGetAttribute);
  KALDI_DRIVER_FUNCTION(DevicePrimaryCtxGetState);
  KALDI_DRIVER_FUNCTION(GetErrorString);
  KALDI_DRIVER_FUNCTION(MemAddressFree);
  KALDI_DRIVER_FUNCTION(MemAddressReserve);
  KALDI_DRIVER_FUNCTION(MemCreate);
  KALDI_DRIVER_FUNCTION(MemGetAllocationGranularity);
  KALDI_DRIVER_FUNCTION(MemMap);
  KALDI_DRIVER_FUNCTION(MemRelease);
  KALDI_DRIVER_FUNCTION(MemSetAccess);
  KALDI_DRIVER_FUNCTION(MemUnmap);
  KALDI_DRIVER_FUNCTION(ThreadExchangeStreamCaptureMode);
#undef KALDI_DRIVER_FUNCTION
};

}  // namespace cortado
}  // namespace kaldi
