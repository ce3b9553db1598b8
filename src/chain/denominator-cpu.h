// The denominator's forward-backward, directly on the graph's arcs. It is the
// reference for the GPU's.
//
// With x = exp(clamped output), and `initial` the graph's initial
// probabilities:
//   alpha(0) = initial
//   leaked(t) = alpha(t) / sum(alpha(t)) + leak * initial
//   alpha(t + 1, to) = sum over arcs of leaked(t, from) * probability * x(t,
//   pdf)
// The probability of the chunk is (1 + leak) times the product of all the sums.

#pragma once

#include <vector>

#include "chain/chain-den-graph.h"
#include "matrix/matrix-view.h"

namespace kaldi {
inline namespace cortado {

namespace chain {

class CpuDenominator {
 public:
  CpuDenominator(DenominatorGraph graph, float leak)
      : graph_(std::move(graph)), leak_(leak) {}

  // Returns the sum of the sequences' log probabilities, or NaN on failure.
  // Overwrites `posteriors` unless it is empty. Rows are time-major, unless
  // `by_sequence`.
  double Compute(MatrixView<const float> output, int32 num_sequences,
                 MatrixView<float> posteriors, bool by_sequence = false);

 private:
  // Sequences go through together, one in each element of a vector.
  static constexpr int32 kSequencesAtOnce = 8;
  using PerSequence =
      float __attribute__((vector_size(kSequencesAtOnce * sizeof(float))));

  // What the forward pass leaves for the backward one.
  struct Trellis {
    std::vector<PerSequence> emissions;  // x: by frame, then pdf
    std::vector<PerSequence> leaked;     // by frame, then state
    std::vector<PerSequence> sums;       // of alpha, by frame
  };

  // Each view has a row per frame.
  double Forward(Span<const MatrixView<const float>> outputs,
                 Trellis *trellis) const;
  bool Backward(const Trellis &trellis,
                Span<const MatrixView<float>> posteriors) const;

  const DenominatorGraph graph_;
  const float leak_;
};

}  // namespace chain

}  // namespace cortado
}  // namespace kaldi
