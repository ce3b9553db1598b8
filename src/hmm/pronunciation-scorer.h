// Goodness of pronunciation from a network's posteriors, after Hu, Qian, Soong
// and Wang (Speech Communication, 2015).

#pragma once

#include <set>
#include <vector>

#include "hmm/phone-segments.h"
#include "matrix/kaldi-matrix.h"
#include "util/integer-lists.h"

namespace kaldi {
inline namespace cortado {

struct PhoneScore {
  int32 phone;
  // Its log posterior less that of the likeliest phone; 0 at best.
  float goodness;
  // The phone, each phone's log posterior, and the phone's own less each of
  // those.
  Vector<float> features;
};

// A phone's posterior at a frame is the sum over the pdfs that it can have. Its
// log posterior in a segment is the mean of the logs.
class PronunciationScorer {
 public:
  // Phones are those that `map` gives. The `skipped` are not scored, and have a
  // fixed low posterior. `model` must outlive this.
  PronunciationScorer(const TransitionModel &model, PhoneMap map,
                      IntegerSet skipped);

  // The alignment gives the segments, and `phones`, before mapping, what should
  // have been said at each frame. Frames that any of the three lacks are left
  // out.
  std::vector<PhoneScore> Score(Span<const int32> alignment,
                                Span<const int32> phones,
                                const Matrix<float> &posteriors) const;

 private:
  float LogPosterior(int32 phone, const Matrix<float> &posteriors,
                     const PhoneSegment &segment) const;

  const TransitionModel &model_;
  const PhoneMap map_;
  const IntegerSet skipped_;
  std::vector<std::set<int32>> pdfs_of_phone_;
};

}  // namespace cortado
}  // namespace kaldi
