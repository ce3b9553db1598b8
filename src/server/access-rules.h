// Who may use the server: the API key, and the sites whose pages may call it.

#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kaldi {
inline namespace cortado {

// The parts of a request that may hold a key.
struct Credentials {
  std::string_view authorization, target, websocket_protocols;
};

class AccessRules {
 public:
  // A page sends its key as a second subprotocol, so one must be answered.
  static constexpr const char *kSubprotocol = "cortado";

  // With an empty `key`, none is needed. `origins` are between commas.
  AccessRules(std::string key, std::string_view origins, bool on_loopback);

  bool NeedsKey() const { return !key_.empty(); }
  // Its time does not depend on how much of a key is right.
  bool Admits(const Credentials &credentials) const;
  // Takes the headers of these names.
  bool AllowsOrigin(std::string_view origin, std::string_view host) const;

 private:
  bool IsKey(std::string_view guess) const;

  const std::string key_;
  const std::vector<std::string> origins_;
  const bool on_loopback_;
};

// From that file, or else CORTADO_API_KEY; empty if there is neither. Throws if
// one is there but holds no key.
std::string ReadApiKey(const std::string &rxfilename);

}  // namespace cortado
}  // namespace kaldi
