// Multiplies by a component's weights. Gradients and natural gradient run on
// side branches, since nothing needs them before the update.

#pragma once

#include "nnet3plan/linear-map.h"
#include "nnet3plan/operation.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

class LinearOperation final : public Operation {
 public:
  // With no `term_steps`, each row of `input` is a whole sample, with a one for
  // the bias and perhaps zeros to fill the weights' stride. Otherwise the table
  // splices it as in SumShiftedTerms(). The products are in the input's
  // elements; the output has those or floats.
  LinearOperation(Tensor *output, Tensor *input, const LinearMap &map,
                  std::vector<int32> term_steps = {});

  void WriteForward(CommandList *commands) override;
  void WriteBackward(CommandList *commands) override;
  bool UsesBlas() const override { return true; }

 private:
  // Samples whose memory is still buffers and tables.
  struct Pending {
    Buffer values, scratch;
    int32 terms = 1;
    int32 rows = 0;
    Table term_steps, sum_steps, step_counts;

    Samples Resolve(const CommandContext &c) const;
  };

  // For products with maps of up to `map_rows` rows, whose terms are of the
  // element given.
  Pending SamplesOf(CommandList *commands, Buffer values, int32 map_rows,
                    Element terms) const;
  void WriteGradient(CommandList *commands, Buffer output_deriv) const;

  Tensor *input_;
  LinearMap map_;
  std::vector<int32> term_steps_;
  Pending layout_;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
