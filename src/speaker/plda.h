// Probabilistic linear discriminant analysis, as in Ioffe's paper of that name
// (ECCV 2006). A speaker is a point drawn from N(mean, B), and each of the
// speaker's vectors is that point plus noise from N(0, W). The model is stored
// as the map u = transform * (x - mean), after which W is the identity and B is
// diag(psi), so that each dimension can be treated alone.

#pragma once

#include "speaker/speaker-stats.h"

namespace kaldi {
inline namespace cortado {

struct PldaCovariances {
  Matrix<double> within, between;
};

struct Plda {
  Plda() = default;
  // Throws if the covariance within speakers is singular.
  Plda(Vector<double> global_mean, const PldaCovariances &covariances);

  Vector<double> mean;
  Matrix<double> transform;
  Vector<double> psi;  // largest first

  int32 Dim() const { return mean.Dim(); }
  PldaCovariances Covariances() const;
  // Adds `factor` times B to W.
  void Smooth(double factor);

  void Read(std::istream &is, bool binary);
  void Write(std::ostream &os, bool binary) const;
};

// By expectation-maximisation, from W = B = I. All speakers weigh the same.
Plda EstimatePlda(const SpeakerStats &stats, int32 num_iterations);

struct PldaAdaptationOptions {
  float mean_diff_scale = 1;
  float within_covar_scale = 0.3f;
  float between_covar_scale = 0.7f;

  void Register(OptionsItf *options);
};

// Fits the model to vectors of unknown speakers, which `stats` holds as one. In
// each direction in which they vary more than W + B, shares of the excess are
// added to both.
Plda AdaptPlda(const PldaAdaptationOptions &options, const Plda &plda,
               const SpeakerStats &stats);

}  // namespace cortado
}  // namespace kaldi
