#include "nnet3plan/command-list.h"

#include <algorithm>
#include <limits>

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

constexpr const char *kPlanOwner = "network plan";
constexpr int64 kAlignmentFloats = 64;

int64 ElementsInAFloat(const Buffer &buffer) {
  return buffer.IsFloat() ? 1 : 2;
}

int64 FloatsOf(const Buffer &buffer) {
  return RoundUpToMultiple(DivideRoundingUp(int64{buffer.rows} * buffer.cols,
                                            ElementsInAFloat(buffer)),
                           kAlignmentFloats);
}

}  // namespace

MatrixView<float> CommandContext::operator[](Buffer buffer) const {
  return commands.View(buffer, arena);
}

const int32 *CommandContext::operator[](Table table) const {
  return table.offset < 0 ? nullptr : commands.tables_.Data() + table.offset;
}

const HalfBlock *CommandContext::operator[](BlockTable table) const {
  return table.offset < 0 ? nullptr : commands.blocks_.Data() + table.offset;
}

Half *CommandContext::Halves(Buffer buffer) const {
  KALDI_ASSERT(buffer.IsHalf());
  return reinterpret_cast<Half *>(arena) + commands.OffsetOf({buffer, 0, 0});
}

AnyMatrix CommandContext::Any(Buffer buffer) const {
  if (buffer.id < 0) return {};
  KALDI_ASSERT(commands.placements_[buffer.id].first_use >= 0);
  return {arena + commands.placements_[buffer.id].offset, buffer.rows,
          buffer.cols, buffer.cols, buffer.element};
}

Buffer CommandList::NewBuffer(int64 rows, int64 cols, Element element) {
  if (std::max(rows, cols) > std::numeric_limits<int32>::max())
    KALDI_ERR << "The network needs a matrix of " << rows << " by " << cols
              << "; use a smaller minibatch or shorter chunks.";
  const Buffer buffer{static_cast<int32>(placements_.size()),
                      static_cast<int32>(rows), static_cast<int32>(cols),
                      element};
  placements_.push_back({FloatsOf(buffer)});
  return buffer;
}

void CommandList::Widen(Buffer *buffer) {
  buffer->element = Element::kFloat;
  placements_[buffer->id].floats = FloatsOf(*buffer);
}

BlockTable CommandList::AddBlockTable(const std::vector<Region> &regions) {
  const BlockTable table = {static_cast<int64>(host_blocks_.size())};
  host_blocks_.insert(host_blocks_.end(), regions.begin(), regions.end());
  return table;
}

Table CommandList::AddTable(const std::vector<int32> &values) {
  const Table table = {static_cast<int64>(host_tables_.size())};
  host_tables_.insert(host_tables_.end(), values.begin(), values.end());
  return table;
}

void CommandList::Use(const std::vector<Buffer> &buffers) {
  for (const Buffer &buffer : buffers) {
    if (buffer.id < 0) continue;
    Placement &placement = placements_[buffer.id];
    placement.last_use = static_cast<int32>(commands_.size());
    if (placement.first_use < 0) placement.first_use = placement.last_use;
  }
}

void CommandList::Add(const std::vector<Buffer> &uses, Body body) {
  Use(uses);
  commands_.push_back({0, false, std::move(body)});
}

void CommandList::AddGather(std::vector<Tile> tiles) {
  if (tiles.empty()) return;
  const size_t first = host_tiles_.size(), count = tiles.size();
  std::vector<Buffer> uses;
  int32 max_cols = 0;
  for (Tile &tile : tiles) {
    max_cols = std::max(max_cols, tile.cols);
    uses.push_back(tile.target.buffer);
    for (const Tile::Source &source : tile.sources)
      uses.push_back(source.region.buffer);
    host_tiles_.push_back(std::move(tile));
  }
  const auto gather =
      std::all_of(uses.begin(), uses.end(), std::mem_fn(&Buffer::IsFloat))
          ? GatherTiles
          : GatherMixedTiles;
  Add(uses, [this, gather, first, count, max_cols](const CommandContext &c) {
    gather(c.stream, tiles_.View().Range(first, count), tile_sources_.Data(),
           step_rows_, max_cols, c.arena);
  });
}

// A branch is joined only when it is needed again, which leaves its command the
// time of several others and still bounds how long buffers are held.
void CommandList::AddAside(int32 key, const std::vector<Buffer> &uses,
                           Body body) {
  auto known = std::find(branch_keys_.begin(), branch_keys_.end(), key);
  if (known == branch_keys_.end()) known = branch_keys_.insert(known, key);
  const auto branch = static_cast<int32>(1 + (known - branch_keys_.begin()) %
                                                 (kNumBranches - 1));
  Join(branch);
  Use(uses);
  held_by_branch_[branch] = uses;
  commands_.push_back({branch, false, std::move(body)});
}

void CommandList::Join(int32 branch) {
  if (held_by_branch_[branch].empty()) return;
  Use(held_by_branch_[branch]);
  held_by_branch_[branch].clear();
  commands_.push_back({branch, true, nullptr});
}

void CommandList::JoinBranches() {
  for (int32 branch = 1; branch < kNumBranches; ++branch) Join(branch);
}

// Largest first, each into the lowest gap among those alive at the same time.
void CommandList::PlaceBuffers() {
  std::vector<Placement *> by_size, by_offset;
  for (Placement &placement : placements_)
    if (placement.first_use >= 0) by_size.push_back(&placement);
  std::stable_sort(by_size.begin(), by_size.end(),
                   [](auto *a, auto *b) { return a->floats > b->floats; });
  for (Placement *next : by_size) {
    for (const Placement *placed : by_offset) {
      if (placed->last_use < next->first_use ||
          placed->first_use > next->last_use)
        continue;
      if (next->offset + next->floats <= placed->offset) break;
      next->offset = std::max(next->offset, placed->offset + placed->floats);
    }
    by_offset.insert(std::upper_bound(by_offset.begin(), by_offset.end(), next,
                                      [](auto *a, auto *b) {
                                        return a->offset < b->offset;
                                      }),
                     next);
    arena_floats_ = std::max(arena_floats_, next->offset + next->floats);
  }
}

int64 CommandList::OffsetOf(const Region &region) const {
  return placements_[region.buffer.id].offset *
             ElementsInAFloat(region.buffer) +
         int64{region.step} * step_rows_ * region.buffer.cols +
         region.first_col;
}

void CommandList::UploadBlocks(const Stream &stream) {
  std::vector<HalfBlock> blocks;
  for (const Region &region : host_blocks_) {
    const int64 offset =
        region.buffer.id < 0 ? -1 : OffsetOf(region) / kHalvesInAPack;
    if (offset > std::numeric_limits<int32>::max())
      KALDI_ERR << "The network needs over 32 GiB for its activations; use "
                   "shorter chunks.";
    blocks.push_back(
        {static_cast<int32>(offset), region.buffer.cols / kHalvesInAPack});
  }
  blocks_ = {stream, Span<const HalfBlock>(blocks), kPlanOwner};
}

void CommandList::UploadTiles(const Stream &stream) {
  const auto is_wide = [](const Region &region) {
    return region.buffer.cols % 4 == 0 && region.first_col % 4 == 0;
  };
  std::vector<GatherTile> tiles;
  std::vector<GatherSource> sources;
  for (const Tile &tile : host_tiles_) {
    bool wide = tile.cols % 4 == 0 && is_wide(tile.target);
    const auto first_source = static_cast<int32>(sources.size());
    for (const auto &[region, scale] : tile.sources) {
      wide = wide && is_wide(region);
      sources.push_back(
          {OffsetOf(region), region.buffer.cols, scale, region.buffer.element});
    }
    tiles.push_back({OffsetOf(tile.target), tile.target.buffer.cols, tile.cols,
                     tile.constant, first_source,
                     static_cast<int32>(tile.sources.size()), wide ? 1 : 0,
                     tile.target.buffer.element});
  }
  tiles_ = {stream, Span<const GatherTile>(tiles), kPlanOwner};
  tile_sources_ = {stream, Span<const GatherSource>(sources), kPlanOwner};
}

void CommandList::Finish(const Stream &stream) {
  PlaceBuffers();
  UploadTiles(stream);
  UploadBlocks(stream);
  tables_ = {stream, Span<const int32>(host_tables_), kPlanOwner};
  host_tiles_ = std::vector<Tile>();
  host_blocks_ = std::vector<Region>();
  host_tables_ = std::vector<int32>();
}

MatrixView<float> CommandList::View(Buffer buffer, float *arena) const {
  if (buffer.id < 0) return {};
  KALDI_ASSERT(placements_[buffer.id].first_use >= 0 && buffer.IsFloat());
  return {arena + placements_[buffer.id].offset, buffer.rows, buffer.cols};
}

void CommandList::Run(size_t begin, size_t end,
                      const std::vector<Blas *> &branches, float *arena) const {
  const Stream &main = branches[0]->GetStream();
  for (size_t i = begin; i < end; ++i) {
    const Command &command = commands_[i];
    Blas *blas = branches[static_cast<size_t>(command.branch) < branches.size()
                              ? command.branch
                              : 0];
    const Stream &stream = blas->GetStream();
    if (&stream != &main)
      command.joins ? main.RunAfter(stream) : stream.RunAfter(main);
    if (command.body) command.body({stream, blas, *this, arena});
  }
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
