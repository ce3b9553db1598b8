#pragma once

#include <iosfwd>
#include <map>
#include <string>
#include <vector>

#include "base/kaldi-error.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

// One line of a network config or a list of edits: "word key=value key=value".
// A value may hold spaces; one that holds '=' must be quoted.
class ConfigLine {
 public:
  explicit ConfigLine(const std::string &line);

  const std::string &FirstToken() const { return first_token_; }
  // The line, shortened and made printable, for error messages.
  std::string Quoted() const;
  bool Has(const std::string &key) const { return values_.count(key) != 0; }

  // If `key` is there, parses it into `value` and returns true. T is string,
  // bool, int32, float or a vector of int32.
  template <typename T>
  bool Get(const std::string &key, T *value) {
    const auto found = values_.find(key);
    if (found == values_.end()) return false;
    found->second.used = true;
    if (!Parse(found->second.text, value))
      KALDI_ERR << "'" << found->second.text << "' is not a valid value for "
                << key << ".";
    return true;
  }
  template <typename T>
  T GetOr(const std::string &key, T default_value) {
    Get(key, &default_value);
    return default_value;
  }
  template <typename T>
  T Require(const std::string &key) {
    T value{};
    if (!Get(key, &value)) KALDI_ERR << "The line needs " << key << "=...";
    return value;
  }
  // Require() for a size, which must be positive and within reason.
  int32 RequireDim(const std::string &key);

  // Throws, naming it, if there is a key that nothing asked for.
  void CheckAllUsed() const;

 private:
  struct Value {
    std::string text;
    bool used = false;
  };
  static bool Parse(const std::string &text, std::string *value);
  static bool Parse(const std::string &text, bool *value);
  static bool Parse(const std::string &text, int32 *value);
  static bool Parse(const std::string &text, float *value);
  static bool Parse(const std::string &text, std::vector<int32> *value);

  std::string line_;
  std::string first_token_;
  std::map<std::string, Value> values_;
};

// All lines, less blank ones and comments, which start with '#'.
std::vector<ConfigLine> ReadConfigLines(std::istream &is);

// Throws unless `name` can name a node or a component.
void CheckName(const std::string &name);

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
