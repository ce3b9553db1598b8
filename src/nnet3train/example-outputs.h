// One output of a network for the frames that examples name.

#pragma once

#include "nnet3plan/nnet-runner.h"
#include "nnet3train/staged-inputs.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

// The one of an example's inputs or outputs that has this name, or an error.
template <typename Part>
const Part &PartNamed(const std::string &name, const std::vector<Part> &parts) {
  for (const Part &part : parts)
    if (part.name == name) return part;
  KALDI_ERR << "It has no targets for the node '" << name
            << "'; nnet3-copy-egs --outputs renames them.";
}

class ExampleOutputs {
 public:
  // `stream` and `nnet` must outlive this. Components stay in their modes.
  ExampleOutputs(const Stream &stream, MatmulPrecision precision,
                 const Nnet &nnet, const std::string &output_name);

  // A row for each of `indexes`, in their order.
  Matrix<float> ComputeToHost(const std::vector<NnetIo> &inputs,
                              const std::vector<Index> &indexes);

 private:
  const Stream &stream_;
  const Nnet &nnet_;
  const int32 output_;
  NnetRunner runner_;
  StagedInputs inputs_;
  uint64 num_computed_ = 0;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
