// The lattice-free MMI ("chain") objective and its derivatives.

#pragma once

#include <memory>

#include "chain/chain-den-graph.h"
#include "chain/packed-supervision.h"
#include "matrix/matrix-view.h"
#include "util/options-itf.h"

namespace kaldi {
inline namespace cortado {

namespace chain {

struct ChainTrainingOptions {
  float l2_regularize = 0;
  float out_of_range_regularize = 0.01f;
  float leaky_hmm_coefficient = 1e-5f;
  float xent_regularize = 0;

  void Register(OptionsItf *options);
  // Throws, naming the flag, if a value is out of range.
  void Check() const;
};

// Device matrices of any stride, with a column per pdf. Frame t of sequence n
// is row t * num_sequences + n. All but `output` may be left empty.
struct ChainMatrices {
  MatrixView<const float> output;
  // Log probabilities, from the network's cross-entropy branch.
  MatrixView<const float> xent_output;
  // Overwritten with the derivative of objective + l2_term, plus the pull on
  // outputs beyond +-30. Training adds it: larger objectives are better.
  MatrixView<float> output_deriv;
  // Overwritten with the derivative of xent_regularize * xent_objective.
  MatrixView<float> xent_deriv;
  // If so, that frame is row n * num_frames + t instead.
  bool by_sequence = false;
};

// Sums over a minibatch, all scaled by the supervision's weight.
struct ChainStats {
  double objective;
  double l2_term;
  double xent_objective;  // not scaled by xent_regularize
  double weight;          // the number of frames
  // Nonzero if the computation was not finite, or a sequence had no path. The
  // objective is then -10 per frame; the other terms and derivatives are zero.
  int32 failed;
};

class ChainObjective {
 public:
  // Works on `stream`, which must outlive this. Keeps a copy of `graph`.
  ChainObjective(const Stream &stream, const ChainTrainingOptions &options,
                 const DenominatorGraph &graph);
  ~ChainObjective();

  // Queues the upload of `supervision` and the computation, which overwrites
  // `stats` in device memory. Never waits, and allocates only for a minibatch
  // larger than any before. Its few launches depend on the supervision, so keep
  // it out of ReplayedWork. Throws if the sizes do not match.
  void Compute(const PackedSupervision &supervision,
               const ChainMatrices &matrices, ChainStats *stats);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace chain

}  // namespace cortado
}  // namespace kaldi
