// A plan's work, written before any memory exists. Commands name the buffers
// that they use; buffers whose uses do not overlap then share one arena.

#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "cudamatrix/blas.h"
#include "cudamatrix/gather.h"
#include "cudamatrix/half-layer.h"
#include "device/device-buffer.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

// A matrix in the arena, with no padding. The default stands for none.
struct Buffer {
  int32 id = -1;
  int32 rows = 0;
  int32 cols = 0;
  Element element = Element::kFloat;

  bool IsFloat() const { return element == Element::kFloat; }
  bool IsHalf() const { return element == Element::kHalf; }
};

// Constant integers in device memory. The default stands for none.
struct Table {
  int64 offset = -1;
};

// Where a block of one step's rows begins.
struct Region {
  Buffer buffer;
  int32 step;
  int32 first_col;
};

// Constant HalfBlocks in device memory. The default stands for none.
struct BlockTable {
  int64 offset = -1;
};

// A GatherTile whose addresses are not known yet.
struct Tile {
  struct Source {
    Region region;
    float scale;
  };
  Region target;
  int32 cols;
  float constant = 0;
  std::vector<Source> sources = {};
};

class CommandList;

// What a command sees when it runs.
struct CommandContext {
  const Stream &stream;
  Blas *blas;
  const CommandList &commands;
  float *arena;

  MatrixView<float> operator[](Buffer buffer) const;
  const int32 *operator[](Table table) const;
  const HalfBlock *operator[](BlockTable table) const;
  Half *Halves(Buffer buffer) const;
  // Of floats or bfloats.
  AnyMatrix Any(Buffer buffer) const;
};

class CommandList {
 public:
  using Body = std::function<void(const CommandContext &)>;
  // Branch 0 is the main one. The others take work that it need not wait for.
  // More gain nothing: CUDA has 8 queues, and streams that share one take
  // turns.
  static constexpr int32 kNumBranches = 5;

  explicit CommandList(int32 step_rows) : step_rows_(step_rows) {}
  CommandList(const CommandList &) = delete;
  CommandList &operator=(const CommandList &) = delete;

  int32 StepRows() const { return step_rows_; }
  // Throws if it is too large to address.
  Buffer NewBuffer(int64 rows, int64 cols, Element element = Element::kFloat);
  // Makes it a buffer of floats. No copy of it may exist yet.
  void Widen(Buffer *buffer);
  Table AddTable(const std::vector<int32> &values);
  // Each is of halves in whole packs, or has no buffer and stands for zeros.
  BlockTable AddBlockTable(const std::vector<Region> &regions);

  // An empty `body` only keeps the buffers alive up to here.
  void Add(const std::vector<Buffer> &uses, Body body);
  void AddGather(std::vector<Tile> tiles);
  // Runs after all that the main branch has done so far, and after earlier
  // commands with the same key. The main branch must not write its buffers
  // until JoinBranches().
  void AddAside(int32 key, const std::vector<Buffer> &uses, Body body);
  void JoinBranches();
  size_t Size() const { return commands_.size(); }

  // Call once, after the last command: places the buffers and uploads the
  // constants.
  void Finish(const Stream &stream);
  int64 ArenaFloats() const { return arena_floats_; }
  MatrixView<float> View(Buffer buffer, float *arena) const;

  // Queues commands `begin` to `end - 1`, which must end with the branches
  // joined. Commands for branches that `branches` lacks run on the main one.
  void Run(size_t begin, size_t end, const std::vector<Blas *> &branches,
           float *arena) const;

 private:
  friend struct CommandContext;
  struct Command {
    int32 branch;
    bool joins;  // if so, the main branch waits for `branch` and there is no
                 // body
    Body body;
  };
  struct Placement {
    int64 floats;
    int32 first_use = -1, last_use = -1;
    int64 offset = 0;
  };

  void Use(const std::vector<Buffer> &buffers);
  void Join(int32 branch);
  void PlaceBuffers();
  // In the buffer's elements.
  int64 OffsetOf(const Region &region) const;
  void UploadTiles(const Stream &stream);
  void UploadBlocks(const Stream &stream);

  int32 step_rows_;
  std::vector<Command> commands_;
  std::vector<Placement> placements_;
  std::vector<Buffer> held_by_branch_[kNumBranches];
  std::vector<int32> branch_keys_;  // in order of first use
  int64 arena_floats_ = 0;
  std::vector<int32> host_tables_;
  std::vector<Tile> host_tiles_;
  std::vector<Region> host_blocks_;
  DeviceBuffer<int32> tables_;
  DeviceBuffer<HalfBlock> blocks_;
  DeviceBuffer<GatherTile> tiles_;
  DeviceBuffer<GatherSource> tile_sources_;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
