// The block that PackedSupervision holds, and the numerator's forward-backward
// over it, for both devices.
//
// Each sequence is an acceptor of its own, and at each frame a range of its
// states is live: those of that frame if the supervision is constrained, else
// all. Values are log probabilities in double, which need no rescaling however
// long the sequence or unlikely its paths.

#pragma once

#include <cmath>

#include "chain/packed-supervision.h"
#include "chain/row-order.h"
#include "matrix/matrix-view.h"

namespace kaldi {
inline namespace cortado {

namespace chain {

struct alignas(16) NumeratorArc {
  int32 from;
  int32 to;
  int32 pdf;
  float log_prob;
};

// Its arcs end where those of the next state begin.
struct NumeratorState {
  int32 first_entering;
  int32 first_leaving;
  float final_log_prob;
};

struct NumeratorFrame {
  int32 first_state;
  int32 end_state;
  int32 first_value;

  KALDI_HD bool Has(int32 state) const {
    return state >= first_state && state < end_state;
  }
  KALDI_HD int32 ValueOf(int32 state) const {
    return first_value + (state - first_state);
  }
};

// Where each array starts in the block, in words.
struct NumeratorOffsets {
  size_t leaving, entering, states, frames, deriv_weights, end;

  explicit NumeratorOffsets(const PackedSupervision::Shape &shape) {
    constexpr size_t kWord = sizeof(int32);
    const size_t sequences = shape.num_sequences;
    leaving = 0;
    entering = leaving + shape.num_arcs * sizeof(NumeratorArc) / kWord;
    states = entering + shape.num_arcs * sizeof(NumeratorArc) / kWord;
    frames = states + (shape.num_states + 1) * sizeof(NumeratorState) / kWord;
    deriv_weights = frames + sequences * (shape.num_frames + 1) *
                                 sizeof(NumeratorFrame) / kWord;
    end = deriv_weights +
          (shape.has_deriv_weights ? sequences * shape.num_frames : 0);
  }
};

// log(exp(a) + exp(b) + ...). Only differences pass through float.
KALDI_HD inline double LogSum(const double *terms, int32 count) {
  double largest = -HUGE_VAL;
  for (int32 i = 0; i < count; ++i) largest = fmax(largest, terms[i]);
  if (largest == -HUGE_VAL) return largest;
  float sum = 0;
  for (int32 i = 0; i < count; ++i)
    sum += expf(static_cast<float>(terms[i] - largest));
  return largest + logf(sum);
}

// The threads that share a sequence, as one of them sees it.
struct Workers {
#ifdef __CUDA_ARCH__
  static constexpr int kLoadsAtOnce = 4;
#else
  static constexpr int kLoadsAtOnce = 1;
#endif

  int32 own = 0, count = 1;

  KALDI_HD void Sync() const {
#ifdef __CUDA_ARCH__
    __syncthreads();
#endif
  }
};

// Borrows everything. Frames count from 0 to num_frames, and an arc that leaves
// frame t takes its score from the row of `output` that `order` gives.
struct Numerator {
  // `block` is a copy of the packed words; `values` has room for
  // 2 * shape.scratch_values.
  Numerator(const PackedSupervision::Shape &shape, const int32 *block,
            MatrixView<const float> scores, double *values,
            bool by_sequence = false)
      : num_sequences(shape.num_sequences),
        num_frames(shape.num_frames),
        order(by_sequence ? RowOrder::BySequence(num_frames)
                          : RowOrder::ByFrame(num_sequences)),
        output(scores),
        forward(values),
        backward(values + shape.scratch_values) {
    const NumeratorOffsets at(shape);
    leaving = reinterpret_cast<const NumeratorArc *>(block + at.leaving);
    entering = reinterpret_cast<const NumeratorArc *>(block + at.entering);
    states = reinterpret_cast<const NumeratorState *>(block + at.states);
    frames = reinterpret_cast<const NumeratorFrame *>(block + at.frames);
    if (shape.has_deriv_weights)
      deriv_weights = reinterpret_cast<const float *>(block + at.deriv_weights);
  }

  KALDI_HD NumeratorFrame Frame(int32 n, int32 t) const {
    return frames[int64{n} * (num_frames + 1) + t];
  }
  // `row` is time-major, whatever `order` is.
  KALDI_HD float DerivWeight(int32 row) const {
    return deriv_weights ? deriv_weights[row] : 1.0f;
  }

  // These fill in all frames of sequence n. The workers share out a frame's
  // arcs and then its states, since a few states have most of the arcs. `terms`
  // is common to them, with room for shape.max_arcs.
  KALDI_HD void Forward(int32 n, Workers workers, double *terms) const {
    NumeratorFrame before = Frame(n, 0);
    if (workers.own == 0) forward[before.first_value] = 0;
    for (int32 t = 0; t < num_frames; ++t) {
      const NumeratorFrame now = Frame(n, t + 1);
      const float *scores = output.RowData(order.Row(n, t));
      Step(now, &NumeratorState::first_entering, workers, terms, forward,
           [&](int32 a) {
             const NumeratorArc arc = entering[a];
             return before.Has(arc.from) ? forward[before.ValueOf(arc.from)] +
                                               arc.log_prob + scores[arc.pdf]
                                         : -HUGE_VAL;
           });
      before = now;
    }
  }

  KALDI_HD void Backward(int32 n, Workers workers, double *terms) const {
    NumeratorFrame after = Frame(n, num_frames);
    for (int32 s = after.first_state + workers.own; s < after.end_state;
         s += workers.count)
      backward[after.ValueOf(s)] = states[s].final_log_prob;
    for (int32 t = num_frames - 1; t >= 0; --t) {
      const NumeratorFrame now = Frame(n, t);
      const float *scores = output.RowData(order.Row(n, t));
      Step(now, &NumeratorState::first_leaving, workers, terms, backward,
           [&](int32 a) {
             const NumeratorArc arc = leaving[a];
             return backward[after.ValueOf(arc.to)] + arc.log_prob +
                    scores[arc.pdf];
           });
      after = now;
    }
  }

  // The rest need both passes to be complete.
  KALDI_HD double LogProb(int32 n) const {
    return backward[Frame(n, 0).first_value];
  }

  // Calls visit(pdf, posterior) for this worker's share of frame t's arcs.
  template <typename Visit>
  KALDI_HD void VisitPosteriors(int32 n, int32 t, int32 worker, int32 workers,
                                Visit visit) const {
    const NumeratorFrame now = Frame(n, t), after = Frame(n, t + 1);
    const float *scores = output.RowData(order.Row(n, t));
    const double total = LogProb(n);
    for (int32 a = states[now.first_state].first_leaving + worker,
               end = states[now.end_state].first_leaving;
         a < end; a += workers) {
      const NumeratorArc arc = leaving[a];
      const auto log_posterior = static_cast<float>(
          forward[now.ValueOf(arc.from)] + arc.log_prob + scores[arc.pdf] +
          backward[after.ValueOf(arc.to)] - total);
      // Smaller ones could be denormal, which slows a CPU down.
      if (log_posterior > -60) visit(arc.pdf, expf(log_posterior));
    }
  }

  int32 num_sequences;
  int32 num_frames;
  RowOrder order;
  MatrixView<const float> output;
  double *forward;
  double *backward;
  const NumeratorArc *leaving = nullptr;   // sorted by `from`
  const NumeratorArc *entering = nullptr;  // sorted by `to`
  const NumeratorState *states = nullptr;
  const NumeratorFrame *frames = nullptr;
  const float *deriv_weights = nullptr;

 private:
  // Sets each of the frame's values to the log sum of its arcs' terms.
  template <typename TermOf>
  KALDI_HD void Step(NumeratorFrame frame, int32 NumeratorState::*first_arc,
                     Workers workers, double *terms, double *values,
                     TermOf term_of) const {
    const int32 first = states[frame.first_state].*first_arc,
                end = states[frame.end_state].*first_arc;
    workers.Sync();
    // On the GPU, several are asked for before any is stored.
    constexpr int kBatch = Workers::kLoadsAtOnce;
    for (int32 a = first + workers.own; a < end; a += kBatch * workers.count) {
      double batch[kBatch];
      for (int k = 0; k < kBatch; ++k)
        batch[k] = term_of(std::min(a + k * workers.count, end - 1));
      for (int k = 0; k < kBatch && a + k * workers.count < end; ++k)
        terms[a + k * workers.count - first] = batch[k];
    }
    workers.Sync();
    for (int32 s = frame.first_state + workers.own; s < frame.end_state;
         s += workers.count) {
      const int32 from = states[s].*first_arc;
      values[frame.ValueOf(s)] =
          LogSum(terms + (from - first), states[s + 1].*first_arc - from);
    }
  }
};

}  // namespace chain

}  // namespace cortado
}  // namespace kaldi
