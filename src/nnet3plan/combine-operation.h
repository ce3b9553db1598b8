// Assembles a tensor from sums of blocks of others. This is how descriptors,
// splices and the column of ones for a bias are computed.

#pragma once

#include "nnet3plan/operation.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

// Some columns of one step of the output.
struct Piece {
  struct Term {
    TensorBlock block;
    float scale;
  };
  int32 step;
  int32 first_col;
  int32 cols;
  float constant = 0;
  std::vector<Term> terms = {};
};

class CombineOperation final : public Operation {
 public:
  // The pieces cover the output. Derivatives are multiplied by `deriv_scale`.
  CombineOperation(Tensor *output, std::vector<Piece> pieces,
                   float deriv_scale);

  void WriteForward(CommandList *commands) override;
  void WriteBackward(CommandList *commands) override;

 private:
  std::vector<Piece> pieces_;
  float deriv_scale_;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
