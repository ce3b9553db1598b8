#include "hmm/transition-counts.h"

namespace kaldi {
inline namespace cortado {

void CountTransitions(const TransitionModel &model, const Posterior &posterior,
                      Vector<double> *counts) {
  for (const auto &frame : posterior) {
    for (const auto &[id, weight] : frame) {
      model.TransitionIdToPdf(id);  // This checks it.
      (*counts)(id) += weight;
    }
  }
}

Vector<double> CountsByPdf(const TransitionModel &model,
                           const Vector<double> &counts) {
  Vector<double> by_pdf(model.NumPdfs());
  for (int32 id = 1; id < counts.Dim(); ++id)
    by_pdf(model.TransitionIdToPdf(id)) += counts(id);
  return by_pdf;
}

void TransitionUpdateOptions::Register(OptionsItf *options) {
  options->Register("transition-floor", &floor,
                    "The floor of the transition probabilities");
  options->Register("transition-min-count", &min_count,
                    "A state with fewer frames keeps its probabilities");
  options->RegisterUnsupported("share-for-pdfs", false,
                               "each state has probabilities of its own");
}

void UpdateTransitions(const TransitionUpdateOptions &options,
                       const Vector<double> &counts, TransitionModel *model) {
  const double gain =
      model->MleUpdate(counts, options.floor, options.min_count);
  KALDI_LOG << "Transition model update: Overall " << gain / counts.Sum()
            << " log-like improvement per frame over " << counts.Sum()
            << " frames.";
}

}  // namespace cortado
}  // namespace kaldi
