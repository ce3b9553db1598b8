#include <gtest/gtest.h>

#include "gmm/gaussians.h"
#include "transform/fmllr.h"
#include "transform/mllt.h"

namespace kaldi {
inline namespace cortado {

namespace {

// Frames of three pdfs in two dimensions, each with one Gaussian.
struct Speech {
  Speech() : frames(9000, 2) {
    const double means[3][2] = {{0, 3}, {4, 0}, {-2, -2}},
                 deviations[3][2] = {{1, 0.3}, {0.4, 2}, {1, 1}};
    Rng rng(1);
    Vector<float> certain(1);
    certain(0) = 1;
    for (int32 pdf = 0; pdf < 3; ++pdf) {
      Gaussian gaussian{1, Vector<double>(2), Vector<double>(2)};
      for (int32 d = 0; d < 2; ++d) {
        gaussian.mean(d) = means[pdf][d];
        gaussian.variance(d) = deviations[pdf][d] * deviations[pdf][d];
        for (int32 t = 3000 * pdf; t < 3000 * (pdf + 1); ++t)
          frames(t, d) = static_cast<float>(means[pdf][d] +
                                            deviations[pdf][d] * rng.Gauss());
      }
      pdfs.push_back(MixtureOf({gaussian}));
      posteriors.insert(posteriors.end(), 3000, {{pdf, certain}});
    }
  }

  // Applies (1 0.5; 0 2), whose inverse is (1 -0.25; 0 0.5), after a shift.
  void Distort(float shift) {
    for (int32 t = 0; t < frames.NumRows(); ++t) {
      frames(t, 0) += shift + frames(t, 1) / 2;
      frames(t, 1) *= 2;
    }
  }

  Matrix<float> frames;
  std::vector<DiagGmm> pdfs;
  GaussPost posteriors;
};

TEST(SpeakerTransformsTest, FmllrUndoesAnAffineDistortion) {
  Speech speech;
  speech.Distort(3);
  FmllrStats stats(2);
  stats.Accumulate(speech.pdfs, speech.frames, speech.posteriors);
  const float inverse[2][3] = {{1, -0.25f, -3}, {0, 0.5f, 0}};
  const FmllrEstimate estimate = stats.Estimate({});
  FmllrOptions demanding;
  demanding.min_count = 10000;
  const Matrix<float> identity = stats.Estimate(demanding).transform;
  EXPECT_GT(estimate.gain, 0);
  for (int32 r = 0; r < 2; ++r) {
    for (int32 c = 0; c < 3; ++c) {
      EXPECT_NEAR(estimate.transform(r, c), inverse[r][c], 0.05);
      EXPECT_EQ(identity(r, c), r == c);
    }
  }
}

TEST(SpeakerTransformsTest, MlltUndoesACorrelation) {
  Speech speech;
  speech.Distort(0);
  for (DiagGmm &pdf : speech.pdfs) {
    std::vector<Gaussian> moved = GaussiansOf(pdf);
    moved[0].mean(0) += moved[0].mean(1) / 2;
    moved[0].mean(1) *= 2;
    pdf = MixtureOf(moved);
  }
  MlltStats stats(2);
  Rng rng;
  stats.Accumulate(speech.pdfs, speech.frames, speech.posteriors, 0, &rng);
  const Matrix<float> transform = stats.Estimate();
  const float inverse[2][2] = {{1, -0.25f}, {0, 0.5f}};
  for (int32 r = 0; r < 2; ++r)
    for (int32 c = 0; c < 2; ++c)
      EXPECT_NEAR(transform(r, c), inverse[r][c], 0.05);
}

}  // namespace

}  // namespace cortado
}  // namespace kaldi
