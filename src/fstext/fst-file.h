// What OpenFst's binary and text formats share across arc types.

#pragma once

#include <functional>
#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

#include "base/io-funcs.h"

namespace kaldi {
inline namespace cortado {

// A value in the machine's byte order, without Kaldi's size byte.
template <typename T>
T ReadRaw(std::istream &is) {
  T value;
  ReadBytes(is, &value, sizeof(T));
  return value;
}

template <typename T>
void AppendRaw(const T &value, std::string *bytes) {
  bytes->append(reinterpret_cast<const char *>(&value), sizeof(T));
}

// An FST's symbol tables as the bytes of its file; empty where it has none.
struct StoredSymbols {
  std::string input, output;
};

struct FstFileHeader {
  static constexpr int64 kUnknownCount = -1;

  std::string fst_type = "vector";
  std::string arc_type = "standard";
  bool aligned = false;   // arrays start at multiples of 16 bytes
  uint64 properties = 3;  // expanded and mutable; the rest is left unknown
  int64 start = -1;
  int64 num_states = 0;
  int64 num_arcs = 0;
  StoredSymbols symbols;
  size_t num_bytes = 0;  // set by Read(); includes the symbol tables

  // Each output symbol goes to `take_output`, if given, with its id.
  using SymbolTaker = std::function<void(std::string symbol, int64 id)>;
  void Read(std::istream &is, const SymbolTaker &take_output = nullptr);
  void AppendTo(std::string *bytes) const;

  // For "vector" files, which may leave their length to the end of the input.
  bool HasState(int64 state, std::istream &is) const;
};

struct FlatFst;
// The rest of FlatFst::Read(), for a caller that has had to see the header.
FlatFst ReadFstAfterHeader(std::istream &is, const FstFileHeader &header);
// FlatFst::Write(). Only the binary form has room for the symbols.
void WriteFst(std::ostream &os, bool binary, const FlatFst &fst,
              const StoredSymbols &symbols);

// Whether an archive entry that starts here is binary.
bool IsBinaryFst(std::istream &is);

// The lines of fstprint, between a newline and an empty line. States keep
// their numbers, unless those are far more than the lines can name.
struct FstText {
  struct Line {
    int32 from;
    int32 to;                         // -1 on the line of a final state
    std::vector<std::string> fields;  // those after the states
  };

  int32 start = -1;
  int32 num_states = 0;
  std::vector<Line> lines;  // sorted by `from`

  void Read(std::istream &is);
};

// These throw unless `text` is an integer from 0, or a cost.
int32 ParseFstLabel(std::string_view text);
float ParseFstCost(std::string_view text);
void AppendFstCost(float cost, std::string *text);
// Throws on NaN and minus infinity.
void CheckFstCost(float cost);

// Text lists the start state first: the state that comes at `position`.
inline int32 StateInTextOrder(int32 position, int32 start) {
  if (position == 0) return start;
  return position <= start ? position - 1 : position;
}

}  // namespace cortado
}  // namespace kaldi
