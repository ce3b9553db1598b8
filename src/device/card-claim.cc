#include "device/card-claim.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

namespace kaldi {
inline namespace cortado {

size_t CardClaim::TakeLeastClaimed(const std::vector<std::string> &card_ids) {
  constexpr int kMostClaims = 1024;
  Drop();
  socket_ = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  for (size_t i = 0; i < kMostClaims * card_ids.size(); ++i) {
    const size_t card = i % card_ids.size();
    const std::string name = "cortado-gpu-" + card_ids[card] + "-" +
                             std::to_string(i / card_ids.size());
    sockaddr_un address{AF_UNIX, {}};
    name.copy(address.sun_path + 1, sizeof(address.sun_path) - 1);
    if (bind(socket_, reinterpret_cast<const sockaddr *>(&address),
             sizeof(address)) == 0)
      return card;
    if (errno != EADDRINUSE) break;
  }
  // Where claims cannot be made, process ids spread jobs roughly.
  return getpid() % card_ids.size();
}

void CardClaim::Drop() noexcept {
  if (socket_ >= 0) close(std::exchange(socket_, -1));
}

}  // namespace cortado
}  // namespace kaldi
