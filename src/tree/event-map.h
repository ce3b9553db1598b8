// A decision tree that maps an event, a set of (key, value) pairs, to a number.

#pragma once

#include <iosfwd>
#include <optional>
#include <utility>
#include <vector>

#include "base/kaldi-types.h"

namespace kaldi {
inline namespace cortado {

using EventType = std::vector<std::pair<int32, int32>>;

// Nothing if the event lacks the key.
std::optional<int32> ValueOfKey(const EventType &event, int32 key);

class EventMap {
 public:
  static constexpr int32 kNoNode = -1;

  // Build from the leaves up: each call returns a node, and the last one added
  // is the root.
  int32 AddLeaf(int32 answer);
  // children[v], which may be kNoNode, handles the value v.
  int32 AddTable(int32 key, std::vector<int32> children);
  int32 AddSplit(int32 key, std::vector<int32> yes_values, int32 yes, int32 no);

  // Empty if the tree asks for a key or value that it has no branch for.
  std::optional<int32> Map(const EventType &event) const;
  // The answers, sorted, that are possible whatever the missing keys are.
  std::vector<int32> MultiMap(const EventType &event) const;
  // -1 for a tree without leaves.
  int32 MaxResult() const;

  void Read(std::istream &is, bool binary);
  void Write(std::ostream &os, bool binary) const;

 private:
  struct Node {
    enum Kind { kLeaf, kTable, kSplit } kind;
    int32 key_or_answer;
    std::vector<int32> yes_values;  // sorted
    std::vector<int32> children;    // of a split: yes, then no

    int32 Child(int32 value) const;
  };

  int32 Root() const { return static_cast<int32>(nodes_.size()) - 1; }
  int32 ReadNode(std::istream &is, bool binary, int depth);
  void WriteNode(std::ostream &os, bool binary, int32 index) const;

  std::vector<Node> nodes_;
};

}  // namespace cortado
}  // namespace kaldi
