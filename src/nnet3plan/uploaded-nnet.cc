#include "nnet3plan/uploaded-nnet.h"

#include "nnet3plan/device-nnet.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

UploadedNnet::UploadedNnet(const Stream &stream, const ScoringNnet &model,
                           MatmulPrecision precision)
    : model_(model),
      precision_(precision),
      numbers_(std::make_shared<DeviceNnet>(stream, model.nnet, false)),
      output_offsets_(stream, model.output_offsets, "parameters") {
  if (precision == MatmulPrecision::kFloat16) numbers_->AddHalves(model.nnet);
  stream.Wait();
}

std::unique_ptr<NnetRunner> UploadedNnet::NewRunner(
    const Stream &stream) const {
  return std::make_unique<NnetRunner>(stream, model_.nnet, numbers_,
                                      NnetRunnerOptions{precision_});
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
