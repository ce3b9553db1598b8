#include "nnet3/config-line.h"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "nnet3/nnet-descriptor.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

namespace {

constexpr const char *kSpace = " \t";

bool IsName(std::string_view text) {
  const auto allowed = [](unsigned char c) {
    return std::isalnum(c) || c == '_' || c == '-' || c == '.';
  };
  return !text.empty() &&
         (std::isalpha(static_cast<unsigned char>(text[0])) ||
          text[0] == '_') &&
         std::all_of(text.begin(), text.end(), allowed);
}

// Removes the value at the start of `rest`, and returns it.
std::string_view TakeValue(std::string_view *rest) {
  std::string_view value = *rest;
  if (!value.empty() && (value[0] == '"' || value[0] == '\'')) {
    const size_t close = value.find(value[0], 1);
    if (close == value.npos) KALDI_ERR << "A quote is not closed.";
    rest->remove_prefix(close + 1);
    return value.substr(1, close - 1);
  }
  // The value runs up to the word that holds the next '='.
  const size_t equals = value.find('=');
  if (equals != value.npos)
    value = value.substr(0, value.find_last_of(kSpace, equals));
  rest->remove_prefix(value.size());
  return Trim(value);
}

}  // namespace

ConfigLine::ConfigLine(const std::string &line) : line_(Trim(line)) {
  try {
    std::string_view rest = line_;
    first_token_ = rest.substr(0, rest.find_first_of(kSpace));
    if (!IsName(first_token_))
      KALDI_ERR << "It must start with a keyword, such as 'component'.";
    rest.remove_prefix(first_token_.size());
    while (!(rest = Trim(rest)).empty()) {
      const size_t equals = rest.find('=');
      const std::string key(rest.substr(0, equals));
      if (equals == rest.npos || !IsName(key))
        KALDI_ERR << "Expected key=value pairs after the first word.";
      rest.remove_prefix(equals + 1);
      // As in Kaldi, the first of two equal keys counts.
      values_.emplace(key, Value{std::string(TakeValue(&rest))});
    }
  } catch (...) {
    RethrowWithContext("In the line " + Quoted());
  }
}

std::string ConfigLine::Quoted() const {
  constexpr size_t kLongest = 200;
  std::string text = line_.substr(0, kLongest);
  for (char &c : text)
    if (!std::isprint(static_cast<unsigned char>(c))) c = c == '\t' ? ' ' : '?';
  return "'" + text + (line_.size() > kLongest ? "...'" : "'");
}

int32 ConfigLine::RequireDim(const std::string &key) {
  const auto dim = Require<int32>(key);
  if (dim < 1 || dim > kMaxDim)
    KALDI_ERR << key << " must be from 1 to " << kMaxDim << ", not " << dim
              << ".";
  return dim;
}

void ConfigLine::CheckAllUsed() const {
  for (const auto &[key, value] : values_)
    if (!value.used)
      KALDI_ERR << "The key '" << key
                << "' has no meaning here; correct or remove it.";
}

bool ConfigLine::Parse(const std::string &text, std::string *value) {
  *value = text;
  return true;
}

bool ConfigLine::Parse(const std::string &text, bool *value) {
  const int first =
      text.empty() ? 0 : std::tolower(static_cast<unsigned char>(text[0]));
  *value = first == 't';
  return first == 't' || first == 'f';
}

bool ConfigLine::Parse(const std::string &text, int32 *value) {
  return ParseNumber(text, value);
}

bool ConfigLine::Parse(const std::string &text, float *value) {
  return ParseNumber(text, value) && std::isfinite(*value);
}

bool ConfigLine::Parse(const std::string &text, std::vector<int32> *value) {
  value->clear();
  for (const std::string &item : Split(text, ":,"))
    if (!ParseNumber(item, &value->emplace_back())) return false;
  return true;
}

std::vector<ConfigLine> ReadConfigLines(std::istream &is) {
  std::vector<ConfigLine> lines;
  LineReader reader(is);
  for (std::string line; reader.Next(&line);) {
    line = line.substr(0, line.find('#'));
    if (!Trim(line).empty()) lines.emplace_back(line);
  }
  return lines;
}

void CheckName(const std::string &name) {
  if (!IsName(name))
    KALDI_ERR << "'" << name
              << "' is not a valid name: start with a letter or '_', and go on "
                 "with letters, digits, '_', '-' or '.'.";
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
