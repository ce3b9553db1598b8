#pragma once

#include <string>
#include <vector>

#include "base/kaldi-types.h"

namespace kaldi {
inline namespace cortado {

// Tells other jobs on this machine that a card is taken, before any of its
// memory shows it. A claim is a name in Linux's abstract socket namespace,
// which nothing connects to and which goes away however its process ends.
class CardClaim {
 public:
  CardClaim() = default;
  CardClaim(const CardClaim &) = delete;
  CardClaim &operator=(const CardClaim &) = delete;
  ~CardClaim() { Drop(); }

  // Claims the first of the cards that have fewest claims, and returns its
  // place in `card_ids`.
  size_t TakeLeastClaimed(const std::vector<std::string> &card_ids);
  void Drop() noexcept;

 private:
  int socket_ = -1;
};

}  // namespace cortado
}  // namespace kaldi
