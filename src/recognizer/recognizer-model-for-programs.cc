// Apart, since a shared library cannot hold what a GpuProgram brings with it.

#include "recognizer/model-state.h"

namespace kaldi {
inline namespace cortado {

std::shared_ptr<RecognizerModel> RecognizerModel::Load(
    const std::string &folder, const ModelFlags &flags, GpuProgram *gpu) {
  std::unique_ptr<State> state;
  const ComputeDevice device = SelectDecodingDeviceWhile(
      gpu, [&] { state = std::make_unique<State>(folder, flags); });
  state->Start(device);
  return std::shared_ptr<RecognizerModel>(
      new RecognizerModel(std::move(state)));
}

}  // namespace cortado
}  // namespace kaldi
