// The denominator graph as the GPU takes it.
//
// A state is split into one node for each pdf that enters it, not counting its
// self-loop, and every node keeps the state's self-loop and outgoing arcs. Arcs
// then need no pdf: a frame is one sparse matrix product and two emissions per
// node. Graphs made from a tree have about one node per state.

#pragma once

#include <vector>

#include "chain/chain-den-graph.h"

namespace kaldi {
inline namespace cortado {

namespace chain {

struct alignas(16) DenominatorNode {
  float loop_prob;
  // What the initial probabilities bring in one frame through the self-loop and
  // through the other arcs, before emission.
  float initial_by_loop;
  float initial_by_arcs;
  uint16 loop_pdf;
  uint16 arc_pdf;
};

struct NodeArc {
  int32 from;
  int32 to;
  float probability;
};

struct NodeGraph {
  std::vector<DenominatorNode> nodes;
  std::vector<NodeArc> arcs;
};

// Throws if a pdf needs more than 16 bits.
NodeGraph SplitStatesByPdf(const DenominatorGraph &graph);

// A sparse matrix whose entries, in order of row, are dealt to threads in runs
// of equal length, however uneven the rows. A thread stores its sum wherever a
// row ends. What it holds at the end of its run is its carry, which belongs to
// a row that a later thread ends.
struct DealtMatrix {
  static constexpr int32 kChunk = 4;  // entries in one load
  static constexpr size_t kMaxRows = 1 << 15;

  struct alignas(4) Carries {
    uint16 first_thread;
    uint16 count;
  };

  int32 num_chunks = 0;  // for each thread
  // Both by chunk, then thread, then entry. A code is twice the column, plus
  // one at the end of a row.
  std::vector<float> values;
  std::vector<uint16> codes;
  std::vector<int32> first_rows;  // by thread
  std::vector<Carries> carries;   // by row
};

// Row `to` and column `from` hold an arc's probability; `reverse` swaps them.
DealtMatrix DealArcs(const NodeGraph &graph, bool reverse, int32 num_threads);

// A sparse matrix as dense tiles of a few rows, over the columns that any of
// them has. States with the same recent phones have much the same neighbours,
// so a column that is fetched once serves several rows.
struct TiledMatrix {
  static constexpr int32 kRows = 8, kChunk = 4;

  struct Tile {
    DenominatorNode nodes[kRows];
    int32 rows[kRows];  // -1 for none
    int32 first_chunk, end_chunk;
  };
  // Some of a tile's columns. A spare one has zeros.
  struct alignas(16) Chunk {
    int32 columns[kChunk];
    float values[kChunk][kRows];
  };

  std::vector<Tile> tiles;  // the widest first; every row is in one
  std::vector<Chunk> chunks;
};

// Rows and columns are as for DealArcs().
TiledMatrix TileArcs(const NodeGraph &graph, bool reverse);

}  // namespace chain

}  // namespace cortado
}  // namespace kaldi
