#pragma once

#include <cstring>
#include <string>
#include <utility>
#include <vector>

#include "base/kaldi-error.h"

namespace kaldi {
inline namespace cortado {

// From null, or from a list of --name=value that ends with null.
inline std::vector<std::pair<std::string, std::string>> NamesAndValues(
    const char *const *flags) {
  std::vector<std::pair<std::string, std::string>> pairs;
  for (; flags && *flags; ++flags) {
    const char *equals = std::strchr(*flags, '=');
    if (std::strncmp(*flags, "--", 2) != 0 || !equals)
      KALDI_ERR << "Expected --name=value but found '" << *flags << "'.";
    pairs.emplace_back(std::string(*flags + 2, equals), equals + 1);
  }
  return pairs;
}

}  // namespace cortado
}  // namespace kaldi
