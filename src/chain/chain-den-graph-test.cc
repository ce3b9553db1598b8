#include "chain/chain-den-graph.h"

#include <gtest/gtest.h>

#include <cmath>

#include "chain/denominator-layout.h"
#include "fstext/flat-fst.h"
#include "testing/chain-samples.h"
#include "testing/expect-error.h"
#include "testing/scratch-dir.h"

namespace kaldi {
inline namespace cortado {

namespace chain {
namespace {

// The start leads to two states that alternate, with weights that cancel.
FlatFst Alternating() {
  FlatFst fst;
  fst.start = fst.AddState();
  fst.AddArcToLastState({1, 1, 0.5f, 1});
  fst.AddState(0);
  fst.AddArcToLastState({2, 2, 1.5f, 2});
  fst.AddState();
  fst.AddArcToLastState({3, 3, 0, 1});
  return fst;
}

TEST(DenominatorGraphTest, StartsFromTheAverageOfAHundredFrames) {
  const ScratchDir dir;
  WriteFlatFst(Alternating(), dir.Path("den.fst"));
  const DenominatorGraph graph = ReadDenominatorGraph(dir.Path("den.fst"), 4);
  ASSERT_EQ(graph.NumStates(), 3);
  EXPECT_FLOAT_EQ(graph.InitialProbs()[0], 0.01f);
  EXPECT_FLOAT_EQ(graph.InitialProbs()[1], 0.5f);
  EXPECT_FLOAT_EQ(graph.InitialProbs()[2], 0.49f);
  EXPECT_EQ(graph.Arcs()[1].pdf, 1);
  EXPECT_FLOAT_EQ(graph.Arcs()[1].probability, std::exp(-1.5f));
}

TEST(DenominatorGraphTest, NamesAFileThatIsNotTheModelsGraph) {
  const ScratchDir dir;
  const std::string path = dir.Path("den.fst");
  FlatFst fst = Alternating();
  WriteFlatFst(fst, path);
  KALDI_EXPECT_ERROR(ReadDenominatorGraph(path, 2),
                     "den.fst: The denominator graph uses 3 pdfs");
  fst.arcs[2].weight = kInfiniteCost;
  WriteFlatFst(fst, path);
  KALDI_EXPECT_ERROR(ReadDenominatorGraph(path, 3), "no path of 3 frames");
  fst.arcs[0].ilabel = 0;
  WriteFlatFst(fst, path);
  KALDI_EXPECT_ERROR(ReadDenominatorGraph(path, 3), "epsilon");
  WriteFlatFst(FlatFst(), path);
  KALDI_EXPECT_ERROR(ReadDenominatorGraph(path, 3), "no start state");
}

// As the kernel does it, one thread after another.
std::vector<double> Multiply(const DealtMatrix &matrix,
                             const std::vector<double> &inputs) {
  const size_t threads = matrix.first_rows.size();
  std::vector<double> sums(inputs.size(), NAN), carries(threads);
  for (size_t thread = 0; thread < threads; ++thread) {
    int32 row = matrix.first_rows[thread];
    for (int32 i = 0; i < matrix.num_chunks * DealtMatrix::kChunk; ++i) {
      const size_t at =
          (i / DealtMatrix::kChunk * threads + thread) * DealtMatrix::kChunk +
          i % DealtMatrix::kChunk;
      carries[thread] += matrix.values[at] * inputs.at(matrix.codes[at] / 2);
      if (matrix.codes[at] % 2)
        sums.at(row++) = std::exchange(carries[thread], 0);
    }
  }
  for (size_t row = 0; row < sums.size(); ++row)
    for (int i = 0; i < matrix.carries[row].count; ++i)
      sums[row] += carries.at(matrix.carries[row].first_thread + i);
  return sums;
}

TEST(DenominatorLayoutTest, DealtArcsMultiplyAsTheGraphDoes) {
  for (int seed = 0; seed < 20; ++seed) {
    Rng rng(seed);
    const NodeGraph graph = SplitStatesByPdf(
        DenominatorGraph(RandomDenominatorFst(rng.Int(2, 200), 9, &rng), 9));
    const bool reverse = seed % 2;
    std::vector<double> inputs, expected(graph.nodes.size());
    while (inputs.size() < expected.size()) inputs.push_back(rng.Uniform());
    for (const NodeArc &arc : graph.arcs)
      expected[reverse ? arc.from : arc.to] +=
          arc.probability * inputs[reverse ? arc.to : arc.from];
    const std::vector<double> actual =
        Multiply(DealArcs(graph, reverse, 32 * rng.Int(1, 8)), inputs);
    for (size_t row = 0; row < expected.size(); ++row)
      EXPECT_NEAR(actual[row], expected[row], 1e-9);
  }
}

TEST(DenominatorLayoutTest, SplittingStatesKeepsTheWeightOfAllPaths) {
  Rng rng(5);
  const DenominatorGraph graph(RandomDenominatorFst(40, 9, &rng), 9);
  const NodeGraph split = SplitStatesByPdf(graph);
  std::vector<double> states(graph.InitialProbs().begin(),
                             graph.InitialProbs().end()),
      nodes(split.nodes.size());
  for (int t = 0; t < 5; ++t) {
    std::vector<double> x, next_states(states.size()), entering(nodes.size());
    while (x.size() < 9) x.push_back(rng.Uniform());
    double expected = 0, actual = 0;
    for (const DenominatorGraph::Arc &arc : graph.Arcs())
      next_states[arc.to] += states[arc.from] * arc.probability * x[arc.pdf];
    states = next_states;
    for (const double value : states) expected += value;
    for (const NodeArc &arc : split.arcs)
      entering[arc.to] += nodes[arc.from] * arc.probability;
    for (size_t j = 0; j < nodes.size(); ++j) {
      const DenominatorNode &node = split.nodes[j];
      nodes[j] =
          x[node.arc_pdf] * (t == 0 ? node.initial_by_arcs : entering[j]) +
          x[node.loop_pdf] *
              (t == 0 ? node.initial_by_loop : nodes[j] * node.loop_prob);
      actual += nodes[j];
    }
    EXPECT_NEAR(actual / expected, 1, 1e-6);
  }
}

}  // namespace
}  // namespace chain

}  // namespace cortado
}  // namespace kaldi
