// Living beside a host's CUDA graph captures.

#pragma once

namespace kaldi {
inline namespace cortado {

// In CUDA's default mode, a thread that allocates or waits spoils a capture on
// any other thread. So each thread that uses the GPU through us is put in the
// relaxed mode. This does so at once, and restores the mode as it ends.
class RelaxedCaptureMode {
 public:
  RelaxedCaptureMode();
  RelaxedCaptureMode(const RelaxedCaptureMode &) = delete;
  RelaxedCaptureMode &operator=(const RelaxedCaptureMode &) = delete;
  ~RelaxedCaptureMode();

 private:
  int previous_;
};

}  // namespace cortado
}  // namespace kaldi
