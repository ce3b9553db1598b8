#include "chain/chain-training.h"

#include <algorithm>
#include <cmath>

#include "chain/denominator-cpu.h"
#include "chain/denominator-gpu.h"
#include "cudamatrix/device-matrix.h"
#include "testing/chain-samples.h"
#include "testing/expect-error.h"
#include "testing/front-end-samples.h"
#include "testing/on-each-device.h"

namespace kaldi {
inline namespace cortado {

namespace chain {
namespace {

Matrix<float> RandomMatrix(int32 rows, int32 cols, float scale, Rng *rng) {
  Matrix<float> matrix(rows, cols);
  for (float &value : matrix.Elements()) value = scale * rng->Gauss();
  return matrix;
}

struct Result {
  ChainStats stats;
  Matrix<float> deriv, xent_deriv;
};

struct Problem {
  Problem(uint64 seed, bool constrained, int32 states, int32 pdfs,
          int32 sequences, int32 frames)
      : rng(seed),
        graph(RandomDenominatorFst(states, pdfs, &rng), pdfs, "den.fst"),
        output(RandomMatrix(sequences * frames, pdfs, 2, &rng)),
        xent_output(RandomMatrix(sequences * frames, pdfs, 1, &rng)) {
    for (int32 n = 0; n < sequences; ++n)
      parts.push_back(RandomSupervision(constrained, frames, pdfs, &rng));
    options.leaky_hmm_coefficient = seed % 3 ? 0.1f : 1e-5f;
    options.l2_regularize = 0.03f;
    options.xent_regularize = 0.2f;
  }

  // Objective is a ChainObjective or a backend.
  template <typename Objective>
  Result SolveWith(const Stream &stream, Objective &&objective,
                   bool derivatives = true) const {
    std::vector<const Supervision *> pointers;
    for (const Supervision &part : parts) pointers.push_back(&part);
    Supervision merged = MergeSupervision(pointers);
    merged.weight = weight;
    PackedSupervision packed;
    packed.WaitAndPack(stream.Kind(), merged, deriv_weights);
    // The derivatives start as rubbish, which must be overwritten.
    const auto sequences = static_cast<int32>(parts.size());
    const int32 frames = output.NumRows() / sequences;
    const DeviceMatrix y(stream, Reordered(output, sequences), "test"),
        xent(stream, Reordered(xent_output, sequences), "test"),
        deriv(stream, output, "test"), xent_deriv(stream, output, "test");
    const DeviceBuffer<ChainStats> stats(stream, 1, "test");
    objective.Compute(
        packed,
        derivatives ? ChainMatrices{y, xent, deriv, xent_deriv, by_sequence}
                    : ChainMatrices{y, xent, {}, {}},
        stats.Data());
    return {stats.ToHost()[0], Reordered(ToHost(stream, deriv), frames),
            Reordered(ToHost(stream, xent_deriv), frames)};
  }
  // If `by_sequence`, swaps the inner index of the rows with the outer.
  Matrix<float> Reordered(Matrix<float> matrix, int32 inner) const {
    const Matrix<float> from = matrix;
    for (int32 r = 0; by_sequence && r < from.NumRows(); ++r)
      std::copy_n(
          from.RowData(r), from.NumCols(),
          matrix.RowData(r % inner * (from.NumRows() / inner) + r / inner));
    return matrix;
  }
  Result Solve(const Stream &stream, bool derivatives = true) const {
    return SolveWith(stream, ChainObjective(stream, options, graph),
                     derivatives);
  }

  // The weight of all paths of sequence n from `state` at frame t, one by one.
  double NumeratorPaths(int32 n, int32 t, int32 state) const {
    const Supervision &part = parts[n];
    const FlatAcceptor &fst =
        part.IsConstrained() ? part.fst : part.e2e_fsts[0];
    if (t == part.frames_per_sequence)
      return std::exp(-double{fst.FinalCost(state)});
    double sum = 0;
    for (const FlatAcceptor::Arc &arc : fst.Arcs(state))
      sum += std::exp(Score(n, t, arc.label - 1) - arc.cost) *
             NumeratorPaths(n, t + 1, arc.next);
    return sum;
  }
  // Before each frame, and after the last, a path may leak to any state.
  double DenominatorPaths(int32 n, int32 t, int32 state) const {
    const auto reach = [&](int32 s) {
      return (s == state ? 1 : 0) +
             double{options.leaky_hmm_coefficient} * graph.InitialProbs()[s];
    };
    if (t == parts[n].frames_per_sequence)
      return 1.0 + options.leaky_hmm_coefficient;
    double sum = 0;
    for (const DenominatorGraph::Arc &arc : graph.Arcs())
      sum += reach(arc.from) * arc.probability *
             std::exp(std::clamp(Score(n, t, arc.pdf), -30.0, 30.0)) *
             DenominatorPaths(n, t + 1, arc.to);
    return sum;
  }
  double BruteForceObjective() const {
    double objective = 0;
    for (int32 n = 0; n < static_cast<int32>(parts.size()); ++n) {
      double denominator = 0;
      for (int32 s = 0; s < graph.NumStates(); ++s)
        denominator += graph.InitialProbs()[s] * DenominatorPaths(n, 0, s);
      objective += std::log(NumeratorPaths(n, 0, 0) / denominator);
    }
    return weight * objective;
  }
  double Score(int32 n, int32 t, int32 pdf) const {
    return output(t * static_cast<int32>(parts.size()) + n, pdf);
  }

  Rng rng;
  DenominatorGraph graph;
  Matrix<float> output, xent_output;
  std::vector<Supervision> parts;
  std::vector<float> deriv_weights;
  ChainTrainingOptions options;
  float weight = 0.5f;
  bool by_sequence = false;
};

void ExpectSame(const Result &actual, const Result &expected) {
  const double tolerance = 1e-5 * expected.stats.weight;
  EXPECT_EQ(actual.stats.failed, 0);
  EXPECT_EQ(actual.stats.weight, expected.stats.weight);
  EXPECT_NEAR(actual.stats.objective, expected.stats.objective, tolerance);
  EXPECT_NEAR(actual.stats.xent_objective, expected.stats.xent_objective,
              tolerance);
  EXPECT_NEAR(actual.stats.l2_term, expected.stats.l2_term,
              -1e-5 * expected.stats.l2_term);
  EXPECT_LT(LargestGap(actual.deriv, expected.deriv), 5e-5);
  EXPECT_LT(LargestGap(actual.xent_deriv, expected.xent_deriv), 1e-5);
}

using ChainObjectiveTest = OnEachDevice;

TEST_P(ChainObjectiveTest, SumsOverAllPaths) {
  for (int seed = 0; seed < 12; ++seed) {
    Problem problem(seed, seed % 2, 4, 5, 1 + seed % 5, 1 + seed % 3);
    if (seed >= 8) problem.output.Scale(12);
    const double expected = problem.BruteForceObjective();
    for (const bool derivatives : {false, true}) {
      const ChainStats stats = problem.Solve(stream(), derivatives).stats;
      EXPECT_NEAR(stats.objective, expected, 1e-4) << "seed " << seed;
      EXPECT_EQ(stats.weight, 0.5 * problem.output.NumRows());
    }
  }
}

TEST_P(ChainObjectiveTest, DerivativesMatchFiniteDifferences) {
  constexpr float kStep = 0.02f;
  for (int seed = 0; seed < 4; ++seed) {
    Problem problem(seed, seed % 2, 12, 6, 3, 4);
    ChainObjective objective(stream(), problem.options, problem.graph);
    const Result result = problem.SolveWith(stream(), objective);
    const auto slope = [&](float *value) {
      double rise = 0;
      for (const float sign : {1.0f, -1.0f}) {
        const float original = std::exchange(*value, *value + sign * kStep);
        const ChainStats stats =
            problem.SolveWith(stream(), objective, false).stats;
        rise += sign *
                (value >= problem.output.Elements().begin() &&
                         value < problem.output.Elements().end()
                     ? stats.objective + stats.l2_term
                     : problem.options.xent_regularize * stats.xent_objective);
        *value = original;
      }
      return rise / (2 * kStep);
    };
    for (size_t i = 0; i < result.deriv.Elements().size; ++i) {
      EXPECT_NEAR(result.deriv.Data()[i], slope(problem.output.Data() + i),
                  3e-4);
      EXPECT_NEAR(result.xent_deriv.Data()[i],
                  slope(problem.xent_output.Data() + i), 1e-4);
    }
  }
}

TEST_P(ChainObjectiveTest, DerivativeWeightsScaleOnlyTheDerivatives) {
  Problem problem(1, true, 20, 7, 11, 5);
  Result expected = problem.Solve(stream());
  for (int32 r = 0; r < problem.output.NumRows(); ++r) {
    problem.deriv_weights.push_back(r % 4 == 0 ? 0 : problem.rng.Uniform());
    for (float &value : expected.deriv.Row(r))
      value *= problem.deriv_weights[r];
    for (float &value : expected.xent_deriv.Row(r))
      value *= problem.deriv_weights[r];
  }
  ExpectSame(problem.Solve(stream()), expected);
}

TEST_P(ChainObjectiveTest, TakesRowsBySequenceToo) {
  for (const bool constrained : {false, true}) {
    Problem problem(2, constrained, 20, 7, 11, 4);
    for (int32 row = 0; row < 44; ++row)
      problem.deriv_weights.push_back(problem.rng.Uniform());
    const Result by_frame = problem.Solve(stream());
    problem.by_sequence = true;
    ExpectSame(problem.Solve(stream()), by_frame);
  }
}

TEST_P(ChainObjectiveTest, PullsOutputsBackIntoRange) {
  Problem problem(2, false, 20, 7, 2, 5);
  problem.output(1, 2) = 34;
  problem.output(6, 0) = -40;
  problem.options.out_of_range_regularize = 0;
  Result expected = problem.Solve(stream());
  problem.options.out_of_range_regularize = 0.25f;
  expected.deriv(1, 2) -= 1;
  expected.deriv(6, 0) += 2.5f;
  ExpectSame(problem.Solve(stream()), expected);
}

TEST_P(ChainObjectiveTest, FailedMinibatchScoresMinusTenAndTeachesNothing) {
  for (int fault = 0; fault < 3; ++fault) {
    Problem problem(1, false, 20, 7, 3, 4);
    ChainObjective objective(stream(), problem.options, problem.graph);
    const Problem sound = problem;
    if (fault == 0) problem.output(5, 3) = NAN;
    if (fault == 1) problem.output(0, 0) = INFINITY;
    if (fault == 2)
      problem.parts[1].e2e_fsts = {
          RandomSupervision(true, 6, 7, &problem.rng).fst};
    const Result result = problem.SolveWith(stream(), objective);
    EXPECT_NE(result.stats.failed, 0);
    EXPECT_EQ(result.stats.objective, -10 * 0.5 * 12);
    EXPECT_EQ(result.stats.l2_term, 0);
    EXPECT_EQ(result.stats.xent_objective, 0);
    EXPECT_EQ(LargestGap(result.deriv, Matrix<float>(12, 7)), 0);
    EXPECT_EQ(LargestGap(result.xent_deriv, Matrix<float>(12, 7)), 0);
    ExpectSame(sound.SolveWith(stream(), objective), sound.Solve(stream()));
  }
}

TEST_P(ChainObjectiveTest, LongSequencesOfExtremeOutputsKeepTheirPosteriors) {
  for (const bool constrained : {false, true}) {
    Problem problem(1, constrained, 30, 9, 2, 400);
    problem.output.Scale(8);
    problem.options.l2_regularize = problem.options.out_of_range_regularize = 0;
    const Result result = problem.Solve(stream());
    ASSERT_EQ(result.stats.failed, 0);
    for (int32 r = 0; r < problem.output.NumRows(); ++r) {
      EXPECT_NEAR(Vector<float>(result.deriv.Row(r)).Sum(), 0, 1e-4);
      EXPECT_NEAR(Vector<float>(result.xent_deriv.Row(r)).Sum(), 0.5 * 0.2,
                  1e-5);
    }
  }
}

TEST_P(ChainObjectiveTest, RefusesTheInputsOfAnotherTree) {
  Problem problem(1, true, 10, 8, 4, 6);
  problem.graph = DenominatorGraph(RandomDenominatorFst(10, 3, &problem.rng), 8,
                                   "small.fst");
  KALDI_EXPECT_ERROR(problem.Solve(stream()), "small.fst");
  problem.output.Resize(24, 9);
  KALDI_EXPECT_ERROR(problem.Solve(stream()), "examples have 8 pdfs");
  problem.options.leaky_hmm_coefficient = 0;
  KALDI_EXPECT_ERROR(problem.Solve(stream()), "--leaky-hmm-coefficient");
}

TEST_P(ChainObjectiveTest, TiledDenominatorAgreesWithThePlainOne) {
  for (int seed = 0; seed < 6; ++seed) {
    const int32 sequences = 1 + 13 * seed, frames = 6 - seed, pdfs = 31;
    const Problem problem(seed, false, 5 + 37 * seed, pdfs, sequences, frames);
    const float leak = problem.options.leaky_hmm_coefficient;
    Matrix<float> expected(sequences * frames, pdfs);
    const double log_prob = CpuDenominator(problem.graph, leak)
                                .Compute(problem.output, sequences, expected);
    const auto tiled = MakeTiledDenominator({stream(), pdfs, leak, {}},
                                            SplitStatesByPdf(problem.graph));
    ASSERT_EQ(tiled->Prepare(sequences, frames), sequences);
    const DeviceMatrix output(stream(), problem.output, "test"),
        posteriors(stream(), problem.output, "test");
    const DeviceBuffer<double> log_probs(stream(), sequences, "test");
    tiled->Compute({output, RowOrder::ByFrame(sequences), 0, sequences, frames,
                    posteriors, log_probs.Data()});
    EXPECT_NEAR(Vector<double>(Span<const double>(log_probs.ToHost())).Sum(),
                log_prob, 1e-5 * expected.NumRows());
    EXPECT_LT(LargestGap(ToHost(stream(), posteriors), expected), 1e-5)
        << "seed " << seed;
  }
}

KALDI_TEST_ON_EACH_DEVICE(ChainObjectiveTest);

using GpuObjectiveTest = OnEachDevice;

// The limits pair sequences in a block, split the minibatch, and move the
// denominator and then the numerator out of shared memory.
TEST_P(GpuObjectiveTest, AgreesWithTheCpuOnCardsOfAnySize) {
  constexpr int32 kAmple = 1 << 30;
  const GpuLimits all_limits[] = {
      {},        {kAmple, 2},     {kAmple, kAmple, 1},
      {9 << 10}, {9 << 10, 2, 1}, {9 << 10, 4, 1 << 20},
      {8}};
  for (const bool constrained : {false, true}) {
    const Problem problem(constrained ? 1 : 3, constrained, 1500, 701, 7, 9);
    const Result expected = problem.Solve(Stream());
    for (const GpuLimits &limits : all_limits) {
      SCOPED_TRACE(&limits - all_limits);
      ExpectSame(problem.SolveWith(stream(),
                                   *MakeGpuObjective(stream(), problem.options,
                                                     problem.graph, limits)),
                 expected);
    }
  }
}

TEST_P(GpuObjectiveTest, AgreesWithTheCpuOnLargeGraphsAndMinibatches) {
  for (const Problem &problem : {Problem(1, false, 40000, 6000, 3, 6),
                                 Problem(3, false, 3000, 7001, 3, 4),
                                 Problem(2, true, 1200, 300, 301, 5),
                                 Problem(4, false, 300, 100, 2, 300)})
    ExpectSame(problem.Solve(stream()), problem.Solve(Stream()));
}

TEST_P(GpuObjectiveTest, GivesTheSameBitsEachTime) {
  for (const int32 states : {1500, 40000}) {
    const Problem problem(1, false, states, 200, 9, 20);
    const Result first = problem.Solve(stream()),
                 second = problem.Solve(stream());
    EXPECT_EQ(first.stats.objective, second.stats.objective);
    EXPECT_EQ(LargestGap(first.deriv, second.deriv), 0);
  }
}

KALDI_TEST_ON_GPU(GpuObjectiveTest);

}  // namespace
}  // namespace chain

}  // namespace cortado
}  // namespace kaldi
