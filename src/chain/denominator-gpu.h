// The denominator's forward-backward on the GPU. denominator-cpu.h gives the
// mathematics and denominator-layout.h the graph's forms.
//
// The leak is linear, so it enters through each node's initial_by_* terms and
// needs no pass of its own. Each direction divides by its own total at every
// frame. Forward, the sparse product's inputs are alpha, and the total is their
// sum. Backward, they are beta times the emission of entering, and the total is
// the next beta's average under the initial probabilities.

#pragma once

#include <memory>

#include "chain/denominator-layout.h"
#include "chain/objective-backend.h"
#include "chain/row-order.h"

namespace kaldi {
inline namespace cortado {

namespace chain {

struct DenominatorTask {
  MatrixView<const float> output;
  RowOrder order;
  int32 first_sequence, num_sequences, num_frames;
  // These sequences' rows are overwritten, unless it is empty.
  MatrixView<float> posteriors;
  double *log_probs;  // for all sequences of the minibatch
};

class GpuDenominator {
 public:
  virtual ~GpuDenominator() = default;
  // Makes room for a minibatch, which needs no GPU. Returns how many of its
  // sequences a task may have.
  virtual int32 Prepare(int32 num_sequences, int32 num_frames) = 0;
  // Queues the work. A failure shows in a log probability that is not finite,
  // or in a row of posteriors that do not add up to one.
  virtual void Compute(const DenominatorTask &task) = 0;
};

struct DenominatorSetup {
  const Stream &stream;
  int32 num_pdfs;
  float leak;
  GpuLimits limits;  // within the card's

  // Splits a minibatch into as few even turns as the limits and `at_most`
  // allow.
  int32 SequencesInATurn(int32 num_sequences, size_t floats_for_each,
                         int32 at_most) const;
};

// A block takes a sequence through all its frames, with the nodes in shared
// memory. Null if they do not fit.
std::unique_ptr<GpuDenominator> MakeResidentDenominator(
    const DenominatorSetup &setup, const NodeGraph &graph);
// For graphs of any size: a launch takes all sequences through one frame. It
// also runs on the CPU, for tests.
std::unique_ptr<GpuDenominator> MakeTiledDenominator(
    const DenominatorSetup &setup, const NodeGraph &graph);
// The first of those that serves.
std::unique_ptr<GpuDenominator> MakeGpuDenominator(
    const Stream &stream, const DenominatorGraph &graph, float leak,
    const GpuLimits &limits);

constexpr const char *kDenominatorOwner = "chain denominator";

// One sequence's update of a node at one frame. `arcs` and `kept` are what
// comes from the last frame by the sparse product and by the self-loop, both
// already divided by its total.
struct NodeStep {
  DenominatorNode node;
  float by_arcs, by_loop;  // the emissions
  float leak;              // plus one at a direction's first frame

  KALDI_HD float AlphaByLoop(float kept) const {
    return by_loop * (kept * node.loop_prob + leak * node.initial_by_loop);
  }
  KALDI_HD float Alpha(float arcs, float kept) const {
    return by_arcs * (arcs + leak * node.initial_by_arcs) + AlphaByLoop(kept);
  }

  struct Backward {
    float beta, input, kept, share_of_total;
  };
  KALDI_HD Backward Beta(float arcs, float kept) const {
    const float beta = arcs + kept + leak, input = by_arcs * beta,
                looping = by_loop * beta;
    return {beta, input, looping * node.loop_prob,
            input * node.initial_by_arcs + looping * node.initial_by_loop};
  }
};

// Posteriors are summed as integers, which is exact and has a fast atomic.
constexpr float kFixedOne = 1 << 30;

// Zero for NaN, and for what rounding has made negative.
KALDI_HD inline uint32 InFixedPoint(float posterior) {
  return static_cast<uint32>(rintf(fminf(fmaxf(posterior, 0), 2) * kFixedOne));
}

KALDI_HD inline void AddPosterior(uint32 *sum, float posterior) {
  const uint32 amount = InFixedPoint(posterior);
#ifdef __CUDA_ARCH__
  if (amount != 0) atomicAdd(sum, amount);
#else
  *sum += amount;
#endif
}

}  // namespace chain

}  // namespace cortado
}  // namespace kaldi
