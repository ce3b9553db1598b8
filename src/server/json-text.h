#pragma once

#include <nlohmann/json.hpp>

#include <string>

namespace kaldi {
inline namespace cortado {

using Json = nlohmann::json;

// A model's words and a client's names need not be UTF-8.
inline std::string JsonText(const Json &value) {
  return value.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace cortado
}  // namespace kaldi
