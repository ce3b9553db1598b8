// How often each transition id is taken, and what follows from that. Counts are
// indexed by transition id, so element 0 is unused.

#pragma once

#include "hmm/posterior.h"
#include "hmm/transition-model.h"
#include "matrix/kaldi-vector.h"
#include "util/options-itf.h"

namespace kaldi {
inline namespace cortado {

// Adds to `counts`. Throws for an id that the model lacks.
void CountTransitions(const TransitionModel &model, const Posterior &posterior,
                      Vector<double> *counts);

Vector<double> CountsByPdf(const TransitionModel &model,
                           const Vector<double> &counts);

struct TransitionUpdateOptions {
  float floor = 0.01f;
  float min_count = 5;

  void Register(OptionsItf *options);
};

// Logs the gain.
void UpdateTransitions(const TransitionUpdateOptions &options,
                       const Vector<double> &counts, TransitionModel *model);

}  // namespace cortado
}  // namespace kaldi
