#include "nnet3train/chunk-inputs.h"

#include <algorithm>

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

void ChunkInputOptions::Register(OptionsItf *options) {
  options->Register("compress", &compress,
                    "Store the features in less space, with a little loss");
  options->Register("online-ivectors", &ivector_rspecifier,
                    "Table of matrices from ivector-extract-online2");
  options->Register("ivectors", &ivector_rspecifier,
                    "The same as --online-ivectors");
  options->Register("online-ivector-period", &ivector_period,
                    "Frames for each row of --online-ivectors");
  options->Register(
      "length-tolerance", &length_tolerance,
      "Most frames by which the features and the i-vectors may differ");
}

const char *ChunkInputOptions::ProblemOf(int32 num_frames,
                                         const Matrix<float> *ivectors) const {
  if (ivector_period < 1)
    KALDI_ERR << "--online-ivector-period must be at least 1.";
  if (ivector_rspecifier.empty()) return nullptr;
  if (ivectors == nullptr || ivectors->NumRows() == 0)
    return "it has no i-vectors";
  if (std::abs(num_frames - ivectors->NumRows() * ivector_period) >
      length_tolerance)
    return "its i-vectors and its features differ in length; check "
           "--online-ivector-period";
  return nullptr;
}

void WarnOfUnusedUtterance(const std::string &key, const char *problem) {
  KALDI_WARN << "Not producing egs for utterance " << key << " because "
             << problem << '.';
}

std::vector<NnetIo> ChunkInputs(const ChunkInputOptions &options,
                                const GeneralMatrix &features,
                                const Matrix<float> *ivectors,
                                const ChunkTimeInfo &chunk, Rng *rng) {
  const int32 first = chunk.first_frame - chunk.left_context;
  const int32 count =
      chunk.left_context + chunk.num_frames + chunk.right_context;
  std::vector<NnetIo> inputs;
  inputs.emplace_back("input", -chunk.left_context,
                      features.RowRange(first, count));
  if (ivectors != nullptr) {
    const int32 row =
        std::clamp(rng->Int(first, first + features.NumRows() - 1) /
                       options.ivector_period,
                   0, ivectors->NumRows() - 1);
    inputs.emplace_back("ivector", 0,
                        Matrix<float>(ivectors->View().RowRange(row, 1)));
  }
  for (NnetIo &io : inputs)
    if (options.compress) io.features.Compress();
  return inputs;
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
