#pragma once

#include <vector>

#include "decoder/token-history.h"

namespace kaldi {
inline namespace cortado {

// What the CPU decoder needs only while it searches a frame, so that decoders
// that take turns can share it.
struct SearchWorkspace {
  struct Token {
    int32 state;
    float cost;  // relative to the best of the frame before
  };

  // It is never cleared: an entry counts if its token confirms it.
  std::vector<int32> token_of_state;
  std::vector<Token> previous;
  std::vector<TokenHistory::Link> links;
  std::vector<float> acoustic_costs, costs;
  std::vector<int32> with_epsilons, open;
};

}  // namespace cortado
}  // namespace kaldi
