// How vectors vary within and between speakers, and the LDA that follows from
// it.

#pragma once

#include <map>
#include <string>
#include <vector>

#include "speaker/vector-tables.h"
#include "util/options-itf.h"

namespace kaldi {
inline namespace cortado {

struct SpeakerStats {
  Vector<double> counts;  // of each speaker's vectors
  Matrix<double> means;   // a row for each speaker
  // The outer products of the vectors less their speakers' means, summed.
  Matrix<double> within_scatter;

  int32 Dim() const { return means.NumCols(); }
  // Throws unless there are `fewest` vectors, and some speaker has two.
  void RequireVectors(int32 fewest) const;
};

// Gathers them in one pass, in which the speakers may come in any order.
class SpeakerAccumulator {
 public:
  // Throws if the dimension changes.
  void Add(const std::string &speaker, Span<const float> vector);
  // Throws if nothing was added.
  SpeakerStats Finish();

 private:
  void AddWaiting();

  std::map<std::string, VectorMean> speakers_;
  Matrix<double> scatter_;       // about zero
  std::vector<double> waiting_;  // rows that are not in the scatter yet
};

struct SpeakerLdaOptions {
  int32 dim = 100;
  float total_covariance_factor = 0;
  float covariance_floor = 1e-6f;

  void Register(OptionsItf *options);
};

// With W and B the covariances within and between speakers, the map that makes
// W + total_covariance_factor * B the identity and B diagonal, with its largest
// elements first. The last column is an offset that removes the mean.
Matrix<float> EstimateSpeakerLda(const SpeakerLdaOptions &options,
                                 const SpeakerStats &stats);

}  // namespace cortado
}  // namespace kaldi
