// Why a client does not get what it asked for, in words that it is sent.

#pragma once

#include <stdexcept>

#include "base/kaldi-error.h"

namespace kaldi {
inline namespace cortado {

class Refusal : public std::runtime_error {
 public:
  enum Reason {
    kBadRequest,
    kUnauthorized,
    kForbidden,
    kNotFound,
    kWrongMethod,
    kTimeout,
    kTooLarge,
    kFull,
    kStopping,
    kFailed,
    kNumReasons
  };
  struct Codes {
    const char *name;
    uint16 http_status, websocket_close;
  };
  static constexpr Codes kCodes[kNumReasons] = {
      {"bad_request", 400, 1008},  {"unauthorized", 401, 1008},
      {"forbidden", 403, 1008},    {"not_found", 404, 1008},
      {"wrong_method", 405, 1008}, {"timeout", 408, 1008},
      {"too_large", 413, 1009},    {"full", 503, 1013},
      {"stopping", 503, 1001},     {"failed", 500, 1011}};

  template <typename... Pieces>
  explicit Refusal(Reason why, const Pieces &...message)
      : std::runtime_error((internal::Message() << ... << message).Text()),
        reason(why) {}

  Reason reason;
};

}  // namespace cortado
}  // namespace kaldi
