#include "nnet3plan/combine-operation.h"

#include <map>

#include "nnet3plan/time-demand.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

// What one term hands back to some columns of one step of its tensor.
struct Share {
  int32 first_col;
  int32 cols;
  Tile::Source source;
};

// Cuts the step wherever a share begins or ends, so that tiles do not overlap.
void AddTilesOfStep(const Tensor &tensor, int32 step,
                    const std::vector<Share> &shares,
                    std::vector<Tile> *tiles) {
  std::vector<int32> cuts = {0, tensor.deriv.cols};
  for (const Share &share : shares)
    cuts.insert(cuts.end(), {share.first_col, share.first_col + share.cols});
  SortAndUniq(&cuts);
  for (size_t i = 0; i + 1 < cuts.size(); ++i) {
    Tile tile = {{tensor.deriv, step, cuts[i]}, cuts[i + 1] - cuts[i]};
    for (const Share &share : shares) {
      const int32 skipped = cuts[i] - share.first_col;
      if (skipped < 0 || skipped >= share.cols) continue;
      tile.sources.push_back(share.source);
      tile.sources.back().region.first_col += skipped;
    }
    if (tensor.has_deriv) {
      if (tile.sources.empty()) continue;
      tile.sources.push_back({tile.target, 1});
    }
    tiles->push_back(std::move(tile));
  }
}

}  // namespace

CombineOperation::CombineOperation(Tensor *output, std::vector<Piece> pieces,
                                   float deriv_scale)
    : Operation(output), pieces_(std::move(pieces)), deriv_scale_(deriv_scale) {
  for (const Piece &piece : pieces_)
    for (const Piece::Term &term : piece.terms)
      output->needs_deriv |= term.block.tensor->needs_deriv;
}

void CombineOperation::WriteForward(CommandList *commands) {
  std::vector<Tile> tiles;
  for (const Piece &piece : pieces_) {
    Tile tile = {{Output()->value, piece.step, piece.first_col},
                 piece.cols,
                 piece.constant};
    for (const auto &[block, scale] : piece.terms)
      tile.sources.push_back(
          {{block.tensor->value, block.step, block.first_col}, scale});
    tiles.push_back(std::move(tile));
  }
  commands->AddGather(std::move(tiles));
}

void CombineOperation::WriteBackward(CommandList *commands) {
  struct Receiver {
    Tensor *tensor;
    std::vector<std::vector<Share>> shares;  // by step
  };
  std::map<int32, Receiver> receivers;  // by buffer, for a repeatable order
  for (const Piece &piece : pieces_) {
    for (const auto &[block, scale] : piece.terms) {
      if (!block.tensor->needs_deriv) continue;
      Receiver &receiver = receivers[block.tensor->deriv.id];
      receiver.tensor = block.tensor;
      receiver.shares.resize(block.tensor->NumSteps());
      receiver.shares[block.step].push_back(
          {block.first_col,
           piece.cols,
           {{Output()->deriv, piece.step, piece.first_col},
            scale * deriv_scale_}});
    }
  }
  std::vector<Tile> tiles;
  for (const auto &entry : receivers) {
    const auto &[tensor, shares] = entry.second;
    for (int32 step = 0; step < tensor->NumSteps(); ++step)
      AddTilesOfStep(*tensor, step, shares[step], &tiles);
    tensor->has_deriv = true;
  }
  commands->AddGather(std::move(tiles));
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
