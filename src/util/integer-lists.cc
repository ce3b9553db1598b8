#include "util/integer-lists.h"

#include <algorithm>

#include "util/kaldi-io.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

std::vector<std::vector<int32>> ReadIntegerLines(
    const std::string &rxfilename) {
  std::vector<std::vector<int32>> lines;
  ReadFrom(rxfilename, [&](std::istream &is) {
    LineReader reader(is);
    for (std::string line; reader.Next(&line);) {
      if (Trim(line).empty()) continue;
      lines.push_back(ParseIntegers(
          Trim(line), " \t", "Line " + std::to_string(reader.LineNumber())));
    }
  });
  return lines;
}

void WriteIntegerLines(const std::vector<std::vector<int32>> &lines,
                       const std::string &wxfilename) {
  WriteTo(wxfilename, [&](std::ostream &os) {
    for (const std::vector<int32> &line : lines) {
      for (size_t i = 0; i < line.size(); ++i)
        os << (i > 0 ? " " : "") << line[i];
      os << '\n';
    }
  });
}

std::vector<int32> ReadIntegerList(const std::string &rxfilename) {
  std::vector<int32> values;
  if (rxfilename.empty()) return values;
  for (const std::vector<int32> &line : ReadIntegerLines(rxfilename))
    values.insert(values.end(), line.begin(), line.end());
  return values;
}

void WriteIntegerList(const std::vector<int32> &values,
                      const std::string &wxfilename) {
  if (wxfilename.empty()) return;
  WriteTo(wxfilename, [&](std::ostream &os) {
    for (const int32 value : values) os << value << '\n';
  });
}

IntegerSet::IntegerSet(std::vector<int32> members)
    : members_(std::move(members)) {
  std::sort(members_.begin(), members_.end());
  members_.erase(std::unique(members_.begin(), members_.end()), members_.end());
}

IntegerSet::IntegerSet(const std::string &list, const std::string &what)
    : IntegerSet(list.empty() ? std::vector<int32>()
                              : ParseIntegers(list, ":", what)) {}

bool IntegerSet::Has(int32 value) const {
  return std::binary_search(members_.begin(), members_.end(), value);
}

}  // namespace cortado
}  // namespace kaldi
