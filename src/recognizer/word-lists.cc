#include "recognizer/word-lists.h"

#include <cmath>

#include "base/number-text.h"
#include "recognizer/recognizer.h"
#include "util/descriptor-buffer.h"
#include "util/file-access.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

namespace {

template <typename Entry>
std::vector<Entry> ReadEntries(const std::string &path,
                               Entry (*parse)(const std::string &line)) {
  const ReadableFile file(path);
  DescriptorReadBuffer buffer(file.Descriptor(), false);
  std::istream is(&buffer);
  LineReader lines(is);
  std::vector<Entry> entries;
  try {
    for (std::string line; lines.Next(&line);)
      if (!Trim(line).empty()) entries.push_back(parse(line));
  } catch (const KaldiFatalError &) {
    RethrowWithContext(path + ", line " +
                       std::to_string(std::max<int64>(lines.LineNumber(), 1)));
  }
  if (entries.empty())
    KALDI_ERR << path << " has no words; fill it, or leave out its option.";
  return entries;
}

std::string ParsePhrase(const std::string &line) {
  std::string phrase;
  for (const std::string &word : Split(line)) phrase += ' ' + word;
  return phrase.substr(1);
}

std::pair<std::string, float> ParseBoost(const std::string &line) {
  const std::vector<std::string> fields = Split(line);
  float amount = kDefaultBoost;
  if (fields.size() > 2 ||
      (fields.size() == 2 &&
       !(ParseNumber(fields[1], &amount) && std::isfinite(amount))))
    KALDI_ERR << "Expected one word and perhaps a number, such as 'kaldi 2.5', "
                 "but found "
              << Quoted(line) << ".";
  return {fields[0], amount};
}

}  // namespace

std::vector<std::string> ReadPhrases(const std::string &path) {
  return ReadEntries(path, ParsePhrase);
}

std::vector<std::pair<std::string, float>> ReadBoosts(const std::string &path) {
  return ReadEntries(path, ParseBoost);
}

}  // namespace cortado
}  // namespace kaldi
