#include "fstext/fst-file.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <limits>

#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

namespace {

constexpr int32 kFstMagic = 0x7eb2fdd6;
constexpr int32 kSymbolTableMagic = 0x7eb2fb74;
constexpr int32 kFileVersion = 2;
enum HeaderFlags { kInputSymbols = 1, kOutputSymbols = 2, kAligned = 4 };

void AppendString(const std::string &text, std::string *bytes) {
  AppendRaw(static_cast<int32>(text.size()), bytes);
  *bytes += text;
}

// Counts what it reads, since a pipe cannot tell its position.
struct CountingReader {
  std::istream &is;
  size_t num_bytes = 0;

  template <typename T>
  T Get() {
    num_bytes += sizeof(T);
    return ReadRaw<T>(is);
  }
  std::string GetString() {
    const auto size = Get<int32>();
    if (size < 0) KALDI_ERR << "The FST's header is corrupt.";
    std::vector<char> text;
    ReadArray(is, size, &text);
    num_bytes += size;
    return {text.begin(), text.end()};
  }
  std::string GetSymbolTable(const FstFileHeader::SymbolTaker &take) {
    if (Get<int32>() != kSymbolTableMagic)
      KALDI_ERR << "The FST's symbol table is corrupt.";
    std::string bytes;
    AppendRaw(kSymbolTableMagic, &bytes);
    AppendString(GetString(), &bytes);  // the table's name
    AppendRaw(Get<int64>(), &bytes);    // its first free id
    auto left = Get<int64>();
    for (AppendRaw(left, &bytes); left > 0; --left) {
      std::string symbol = GetString();
      const auto id = Get<int64>();
      AppendString(symbol, &bytes);
      AppendRaw(id, &bytes);
      if (take) take(std::move(symbol), id);
    }
    return bytes;
  }
};

// Text without its closing empty line is taken as whole only if every state
// that an arc enters has a line of its own.
void CheckTextIsWhole(const FstText &text) {
  std::vector<int32> listed;
  listed.reserve(text.lines.size());
  for (const FstText::Line &line : text.lines) listed.push_back(line.from);
  for (const FstText::Line &line : text.lines) {
    if (line.to >= 0 &&
        !std::binary_search(listed.begin(), listed.end(), line.to))
      KALDI_ERR << "The text ends before state " << line.to
                << " is listed; it is truncated.";
  }
}

// Numbers the states that the text names from 0, in their order.
void CloseGaps(FstText *text) {
  std::vector<int32> named;
  for (const FstText::Line &line : text->lines) {
    named.push_back(line.from);
    if (line.to >= 0) named.push_back(line.to);
  }
  std::sort(named.begin(), named.end());
  named.erase(std::unique(named.begin(), named.end()), named.end());
  const auto renumber = [&](int32 *state) {
    *state = static_cast<int32>(
        std::lower_bound(named.begin(), named.end(), *state) - named.begin());
  };
  renumber(&text->start);
  for (FstText::Line &line : text->lines) {
    renumber(&line.from);
    if (line.to >= 0) renumber(&line.to);
  }
  text->num_states = static_cast<int32>(named.size());
}

}  // namespace

void FstFileHeader::Read(std::istream &is, const SymbolTaker &take_output) {
  CountingReader reader{is};
  if (reader.Get<int32>() != kFstMagic)
    KALDI_ERR << "This is not a binary FST; if it is text, compile it with "
                 "fstcompile.";
  fst_type = reader.GetString();
  arc_type = reader.GetString();
  const auto version = reader.Get<int32>();
  const auto flags = reader.Get<int32>();
  aligned = (flags & kAligned) != 0 || (version == 1 && fst_type != "vector");
  properties = reader.Get<uint64>();
  start = reader.Get<int64>();
  num_states = reader.Get<int64>();
  num_arcs = reader.Get<int64>();
  constexpr int64 kMaxStates = std::numeric_limits<int32>::max() - 1;
  const int64 min_states = fst_type == "vector" ? kUnknownCount : 0;
  if (num_states < min_states || num_states > kMaxStates || start < -1 ||
      start > kMaxStates)
    KALDI_ERR << "The FST's header is corrupt: it gives " << num_states
              << " states and start state " << start << '.';
  if ((flags & kInputSymbols) != 0)
    symbols.input = reader.GetSymbolTable(nullptr);
  if ((flags & kOutputSymbols) != 0)
    symbols.output = reader.GetSymbolTable(take_output);
  num_bytes = reader.num_bytes;
}

void FstFileHeader::AppendTo(std::string *bytes) const {
  AppendRaw(kFstMagic, bytes);
  AppendString(fst_type, bytes);
  AppendString(arc_type, bytes);
  AppendRaw(kFileVersion, bytes);
  AppendRaw<int32>((symbols.input.empty() ? 0 : kInputSymbols) |
                       (symbols.output.empty() ? 0 : kOutputSymbols),
                   bytes);
  AppendRaw(properties, bytes);
  for (const int64 value : {start, num_states, num_arcs})
    AppendRaw(value, bytes);
  bytes->append(symbols.input).append(symbols.output);
}

bool FstFileHeader::HasState(int64 state, std::istream &is) const {
  return num_states == kUnknownCount ? is.peek() != EOF : state < num_states;
}

bool IsBinaryFst(std::istream &is) {
  const int next = is.peek();
  if (next == EOF) KALDI_ERR << "The input ends early; it is truncated.";
  if (next == 0)
    KALDI_ERR << "This is not an FST or lattice, but another kind of object.";
  return next > 0x7e;
}

void FstText::Read(std::istream &is) {
  *this = {};
  bool closed = false;
  std::string text;
  for (bool first = true; !closed && std::getline(is, text); first = false) {
    std::vector<std::string> fields = Split(text);
    closed = fields.empty() && !first;
    if (fields.empty()) continue;
    const bool is_arc = fields.size() > 2;
    Line line{
        ParseFstLabel(fields[0]), is_arc ? ParseFstLabel(fields[1]) : -1, {}};
    fields.erase(fields.begin(), fields.begin() + (is_arc ? 2 : 1));
    line.fields = std::move(fields);
    lines.push_back(std::move(line));
  }
  if (!closed) is.clear(std::ios::eofbit);
  if (lines.empty()) return;

  start = lines[0].from;
  int64 highest = 0;
  for (const Line &line : lines)
    highest = std::max<int64>({highest, line.from, line.to});
  constexpr int64 kUnlistedStatesAllowed = 10000000;
  if (highest > static_cast<int64>(lines.size()) + kUnlistedStatesAllowed)
    KALDI_ERR << "State " << highest << " is out of range for an FST of "
              << lines.size() << " lines; number the states from 0.";
  num_states = static_cast<int32>(highest + 1);
  std::stable_sort(
      lines.begin(), lines.end(),
      [](const Line &a, const Line &b) { return a.from < b.from; });
  if (!closed) CheckTextIsWhole(*this);
  // A line names two states at most. Those between would take memory too.
  constexpr size_t kGapsKept = 1000;
  if (static_cast<size_t>(highest) > 2 * lines.size() + kGapsKept)
    CloseGaps(this);
}

int32 ParseFstLabel(std::string_view text) {
  int32 label = 0;
  if (!ParseNumber(text, &label) || label < 0)
    KALDI_ERR << "Expected the number of a state or label, but found '"
              << text.substr(0, 40) << "'.";
  return label;
}

float ParseFstCost(std::string_view text) {
  float cost = std::numeric_limits<float>::infinity();
  if (text != "Infinity" && !ParseNumber(text, &cost))
    KALDI_ERR << "Expected a cost, but found '" << text.substr(0, 40) << "'.";
  return cost;
}

void AppendFstCost(float cost, std::string *text) {
  if (std::isinf(cost)) {
    *text += cost > 0 ? "Infinity" : "-Infinity";
    return;
  }
  char digits[32];
  text->append(digits, std::snprintf(digits, sizeof(digits), "%g", cost));
}

void CheckFstCost(float cost) {
  if (!(cost > -std::numeric_limits<float>::infinity()))
    KALDI_ERR << "A cost is " << cost << "; the input is corrupt.";
}

}  // namespace cortado
}  // namespace kaldi
