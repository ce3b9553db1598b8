#include "server/access-rules.h"

#include <strings.h>

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <iterator>

#include "base/kaldi-error.h"
#include "util/kaldi-io.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

namespace {

// The rest of the item of `list` that starts with `prefix`, with its percent
// escapes undone.
std::string ValueAfter(std::string_view prefix, std::string_view list,
                       std::string_view separators) {
  for (std::string item : Split(list, separators)) {
    if (!StartsWith(item, prefix)) continue;
    for (size_t i = item.find('%'); i < item.size() - 2;
         i = item.find('%', i + 1)) {
      uint8 byte = 0;
      std::from_chars(&item[i + 1], &item[i + 3], byte, 16);
      item.replace(i, 3, 1, static_cast<char>(byte));
    }
    return item.substr(prefix.size());
  }
  return "";
}

}  // namespace

AccessRules::AccessRules(std::string key, std::string_view origins,
                         bool on_loopback)
    : key_(std::move(key)),
      origins_(Split(origins, ", ")),
      on_loopback_(on_loopback) {
  for (const std::string &origin : origins_)
    if (origin != "*" && origin != "null" &&
        std::count(origin.begin(), origin.end(), '/') != 2)
      KALDI_ERR << "--allowed-origins has " << origin
                << "; give a scheme and a host with no path, as in "
                   "https://example.org:8443.";
}

bool AccessRules::IsKey(std::string_view guess) const {
  volatile size_t difference = guess.size() ^ key_.size();
  for (size_t i = 0; i < guess.size(); ++i)
    difference |= static_cast<uint8>(guess[i] ^ key_[i % key_.size()]);
  return difference == 0;
}

bool AccessRules::Admits(const Credentials &credentials) const {
  if (!NeedsKey()) return true;
  const std::vector<std::string> words = Split(credentials.authorization);
  return (words.size() == 2 && strcasecmp(words[0].c_str(), "Bearer") == 0 &&
          IsKey(words[1])) ||
         IsKey(ValueAfter("api_key=", credentials.target, "?&")) ||
         IsKey(ValueAfter("api-key.", credentials.websocket_protocols, ", "));
}

bool AccessRules::AllowsOrigin(std::string_view origin,
                               std::string_view host) const {
  for (const std::string &allowed : origins_)
    if (allowed == "*" || allowed == origin) return true;
  const std::vector<std::string> parts = Split(origin, "/");
  if (parts.size() != 2) return false;
  const std::string &site = parts[1];
  for (const char *local : {"localhost:", "127.0.0.1:", "[::1]:"})
    if (StartsWith(site + ':', local)) return true;
  // Any site can point its own name at loopback, and so match the Host header.
  return site == host && (NeedsKey() || !on_loopback_);
}

std::string ReadApiKey(const std::string &rxfilename) {
  std::string text, source = rxfilename;
  if (!rxfilename.empty()) {
    ReadFrom(rxfilename, [&](std::istream &is) {
      text.assign(std::istreambuf_iterator<char>(is), {});
    });
  } else {
    source = "CORTADO_API_KEY";
    const char *value = std::getenv(source.c_str());
    if (!value) return "";
    text = value;
  }
  const std::vector<std::string> words = Split(text);
  if (words.size() != 1)
    KALDI_ERR << source << " must hold one key without spaces, such as the "
              << "output of: openssl rand -hex 32";
  return words[0];
}

}  // namespace cortado
}  // namespace kaldi
