// The frames that have left a channel's device memory. They keep its layout, so
// the same code prunes them and makes their lattice.

#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "cudadecoder/channel-memory.h"
#include "lat/raw-lattice.h"

namespace kaldi {
inline namespace cortado {

class LinkHistory {
 public:
  LinkHistory() = default;
  // `launch` has a graph in host memory, which must outlive this object.
  // `boosts` are those of the search, or null.
  LinkHistory(const search::Launch &launch, size_t budget_bytes,
              std::shared_ptr<const WordBoosts> boosts);

  // Takes the next frames. Unless they are the first, their frame 0 is this
  // history's last.
  void Append(const search::Memory &memory, search::Extent count);
  // Prunes from time to time, and narrows the lattice beam if the budget
  // demands it. That never changes the best path.
  void KeepToBudget();
  // Calls visit(graph arc) on the best way into a token of the last frame,
  // newest first, until it returns false.
  void TraceBack(uint32 token, const std::function<bool(uint32)> &visit);

  size_t Bytes() const;
  int32 NumNarrowings() const { return num_narrowings_; }
  float LatticeBeam() const { return launch_.lattice_beam; }
  // Whether best paths alone fill the budget. They are never dropped.
  bool IsFull() const { return is_full_; }

  // Uses up a history that has a channel's newest frame and its tokens. If
  // `use_finals` is false, or no final state is active, paths may end anywhere.
  // The lattice is that of BatchedSearch::LatticesToHost().
  RawLattice Finish(bool use_finals, bool *reached_final = nullptr);

 private:
  search::Memory View() {
    return {tokens_.data(), frames_.data(), heads_.data(), tails_.data()};
  }
  enum class Ending { kNotYet, kInFinalStates, kAnywhere };
  search::Progress Prune(Ending ending);

  search::Launch launch_{};
  std::shared_ptr<const WordBoosts> boosts_;
  size_t budget_bytes_ = 0;
  size_t next_pruning_bytes_ = 0;
  int32 num_narrowings_ = 0;
  bool is_full_ = false;
  std::vector<search::Token> tokens_;
  std::vector<search::Frame> frames_;
  std::vector<search::LinkHead> heads_;
  std::vector<search::LinkTail> tails_;
};

}  // namespace cortado
}  // namespace kaldi
