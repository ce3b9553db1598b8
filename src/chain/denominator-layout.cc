#include "chain/denominator-layout.h"

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>

#include "base/kaldi-error.h"

namespace kaldi {
inline namespace cortado {

namespace chain {

NodeGraph SplitStatesByPdf(const DenominatorGraph &graph) {
  if (graph.HighestPdf() > std::numeric_limits<uint16>::max())
    KALDI_ERR
        << "On the GPU a denominator graph may have at most 65536 pdfs, but "
        << graph.Name() << " has " << graph.HighestPdf() + 1
        << "; build a smaller tree";
  const int32 states = graph.NumStates();
  std::vector<const DenominatorGraph::Arc *> loops(states);
  std::vector<std::vector<int32>> pdfs(states);
  for (const DenominatorGraph::Arc &arc : graph.Arcs()) {
    std::vector<int32> &entering = pdfs[arc.to];
    if (arc.from == arc.to && !loops[arc.to])
      loops[arc.to] = &arc;
    else if (std::find(entering.begin(), entering.end(), arc.pdf) ==
             entering.end())
      entering.push_back(arc.pdf);
  }

  NodeGraph split;
  std::vector<int32> first_node{0};
  for (int32 s = 0; s < states; ++s) {
    if (pdfs[s].empty()) pdfs[s].push_back(0);
    const float loop_prob = loops[s] ? loops[s]->probability : 0;
    const auto loop_pdf = static_cast<uint16>(loops[s] ? loops[s]->pdf : 0);
    for (const int32 pdf : pdfs[s])
      split.nodes.push_back(
          {loop_prob, 0, 0, loop_pdf, static_cast<uint16>(pdf)});
    // The state's first node takes all of its initial probability.
    split.nodes[first_node[s]].initial_by_loop =
        loop_prob * graph.InitialProbs()[s];
    first_node.push_back(static_cast<int32>(split.nodes.size()));
  }
  for (const DenominatorGraph::Arc &arc : graph.Arcs()) {
    if (&arc == loops[arc.to]) continue;
    const std::vector<int32> &entering = pdfs[arc.to];
    const int32 to = first_node[arc.to] +
                     static_cast<int32>(
                         std::find(entering.begin(), entering.end(), arc.pdf) -
                         entering.begin());
    split.nodes[to].initial_by_arcs +=
        arc.probability * graph.InitialProbs()[arc.from];
    for (int32 from = first_node[arc.from]; from < first_node[arc.from + 1];
         ++from)
      split.arcs.push_back({from, to, arc.probability});
  }
  return split;
}

DealtMatrix DealArcs(const NodeGraph &graph, bool reverse, int32 num_threads) {
  constexpr int32 kChunk = DealtMatrix::kChunk;
  const size_t rows = graph.nodes.size();
  std::vector<size_t> starts(rows + 1);
  for (const NodeArc &arc : graph.arcs)
    ++starts[(reverse ? arc.from : arc.to) + 1];
  // An empty row still has to end, so it gets one entry of zero.
  std::replace(starts.begin() + 1, starts.end(), size_t{0}, size_t{1});
  std::partial_sum(starts.begin(), starts.end(), starts.begin());

  DealtMatrix matrix;
  matrix.num_chunks = static_cast<int32>(
      DivideRoundingUp<size_t>(starts.back(), size_t{kChunk} * num_threads));
  const size_t run = size_t{kChunk} * matrix.num_chunks;
  const auto place_of = [&](size_t entry) {
    const size_t step = entry % run;
    return (step / kChunk * num_threads + entry / run) * kChunk + step % kChunk;
  };
  matrix.values.resize(run * num_threads);
  matrix.codes.resize(run * num_threads);
  std::vector<size_t> next = starts;
  for (const NodeArc &arc : graph.arcs) {
    const size_t place = place_of(next[reverse ? arc.from : arc.to]++);
    matrix.values[place] = arc.probability;
    matrix.codes[place] =
        static_cast<uint16>(2 * (reverse ? arc.to : arc.from));
  }
  for (size_t row = 0; row < rows; ++row) {
    const size_t last = starts[row + 1] - 1;
    const size_t first_thread = starts[row] / run, last_thread = last / run;
    ++matrix.codes[place_of(last)];
    matrix.carries.push_back({static_cast<uint16>(first_thread),
                              static_cast<uint16>(last_thread - first_thread)});
    matrix.first_rows.resize(last_thread + 1, static_cast<int32>(row));
  }
  matrix.first_rows.resize(num_threads);
  return matrix;
}

TiledMatrix TileArcs(const NodeGraph &graph, bool reverse) {
  constexpr int32 kRows = TiledMatrix::kRows, kChunk = TiledMatrix::kChunk;
  const auto num_rows = static_cast<int32>(graph.nodes.size());
  struct Row {
    // The least hashes of its columns, rising. Rows that share most columns
    // probably share these, and so are sorted together.
    std::array<uint32, 4> sketch = {~0u, ~0u, ~0u, ~0u};
    std::vector<std::pair<int32, float>> entries;
  };
  std::vector<Row> rows(num_rows);
  for (const NodeArc &arc : graph.arcs) {
    Row &row = rows[reverse ? arc.from : arc.to];
    const int32 column = reverse ? arc.to : arc.from;
    row.entries.emplace_back(column, arc.probability);
    uint32 hash = static_cast<uint32>(column) * 2654435761u;
    for (uint32 &least : row.sketch)
      if (hash < least) std::swap(hash, least);
  }
  std::vector<int32> order(num_rows);
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](int32 a, int32 b) {
    return rows[a].sketch < rows[b].sketch;
  });

  TiledMatrix matrix;
  std::vector<int64> places(num_rows, -1);  // among all chunks' columns
  for (int32 first = 0; first < num_rows; first += kRows) {
    TiledMatrix::Tile &tile = matrix.tiles.emplace_back();
    tile.first_chunk = static_cast<int32>(matrix.chunks.size());
    const int64 first_place = int64{tile.first_chunk} * kChunk;
    int64 next_place = first_place;
    for (int32 r = 0; r < kRows; ++r) {
      tile.rows[r] = first + r < num_rows ? order[first + r] : -1;
      if (tile.rows[r] < 0) continue;
      tile.nodes[r] = graph.nodes[tile.rows[r]];
      for (const auto &[column, value] : rows[tile.rows[r]].entries) {
        int64 &place = places[column];
        if (place < first_place) place = next_place++;
        matrix.chunks.resize(DivideRoundingUp<int64>(next_place, kChunk));
        TiledMatrix::Chunk &chunk = matrix.chunks[place / kChunk];
        chunk.columns[place % kChunk] = column;
        chunk.values[place % kChunk][r] += value;
      }
    }
    tile.end_chunk = static_cast<int32>(matrix.chunks.size());
  }
  std::stable_sort(matrix.tiles.begin(), matrix.tiles.end(),
                   [](const auto &a, const auto &b) {
                     return a.end_chunk - a.first_chunk >
                            b.end_chunk - b.first_chunk;
                   });
  return matrix;
}

}  // namespace chain

}  // namespace cortado
}  // namespace kaldi
