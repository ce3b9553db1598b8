#include "tree/event-map.h"

#include <algorithm>

#include "base/io-funcs.h"

namespace kaldi {
inline namespace cortado {

namespace {

// Far deeper than any real tree, and shallow enough for the stack.
constexpr int kMaxDepth = 5000;

}  // namespace

std::optional<int32> ValueOfKey(const EventType &event, int32 key) {
  for (const auto &[candidate, value] : event) {
    if (candidate == key) return value;
  }
  return std::nullopt;
}

int32 EventMap::Node::Child(int32 value) const {
  if (kind == kSplit)
    return children[std::binary_search(yes_values.begin(), yes_values.end(),
                                       value)
                        ? 0
                        : 1];
  return static_cast<size_t>(value) < children.size() ? children[value]
                                                      : kNoNode;
}

int32 EventMap::AddLeaf(int32 answer) {
  nodes_.push_back({Node::kLeaf, answer, {}, {}});
  return Root();
}

int32 EventMap::AddTable(int32 key, std::vector<int32> children) {
  nodes_.push_back({Node::kTable, key, {}, std::move(children)});
  return Root();
}

int32 EventMap::AddSplit(int32 key, std::vector<int32> yes_values, int32 yes,
                         int32 no) {
  std::sort(yes_values.begin(), yes_values.end());
  nodes_.push_back({Node::kSplit, key, std::move(yes_values), {yes, no}});
  return Root();
}

std::optional<int32> EventMap::Map(const EventType &event) const {
  for (int32 index = Root(); index != kNoNode;) {
    const Node &node = nodes_[index];
    if (node.kind == Node::kLeaf) return node.key_or_answer;
    const std::optional<int32> value = ValueOfKey(event, node.key_or_answer);
    if (!value) break;
    index = node.Child(*value);
  }
  return std::nullopt;
}

std::vector<int32> EventMap::MultiMap(const EventType &event) const {
  std::vector<int32> answers;
  std::vector<int32> pending{Root()};
  while (!pending.empty()) {
    const int32 index = pending.back();
    pending.pop_back();
    if (index == kNoNode) continue;
    const Node &node = nodes_[index];
    if (node.kind == Node::kLeaf)
      answers.push_back(node.key_or_answer);
    else if (const auto value = ValueOfKey(event, node.key_or_answer))
      pending.push_back(node.Child(*value));
    else
      pending.insert(pending.end(), node.children.begin(), node.children.end());
  }
  std::sort(answers.begin(), answers.end());
  answers.erase(std::unique(answers.begin(), answers.end()), answers.end());
  return answers;
}

int32 EventMap::MaxResult() const {
  const std::vector<int32> answers = MultiMap({});
  return answers.empty() ? -1 : answers.back();
}

void EventMap::Read(std::istream &is, bool binary) {
  nodes_.clear();
  ReadNode(is, binary, 0);
}

int32 EventMap::ReadNode(std::istream &is, bool binary, int depth) {
  if (depth > kMaxDepth)
    KALDI_ERR << "The tree is more than " << kMaxDepth
              << " levels deep; it is corrupt.";
  const std::string kind = ReadToken(is, binary);
  if (kind == "NULL") return kNoNode;
  if (kind != "CE" && kind != "TE" && kind != "SE")
    KALDI_ERR << "Expected a tree node (CE, TE, SE or NULL), but found '"
              << kind.substr(0, 40) << "'.";
  const auto number = ReadBasicType<int32>(is, binary);
  if (kind == "CE") return AddLeaf(number);
  if (kind == "TE") {
    const auto size = ReadBasicType<uint32>(is, binary);
    ExpectToken(is, binary, "(");
    std::vector<int32> children;
    while (children.size() < size)
      children.push_back(ReadNode(is, binary, depth + 1));
    ExpectToken(is, binary, ")");
    return AddTable(number, std::move(children));
  }
  std::vector<int32> yes_values;
  ReadIntegerVector(is, binary, &yes_values);
  ExpectToken(is, binary, "{");
  const int32 yes = ReadNode(is, binary, depth + 1);
  const int32 no = ReadNode(is, binary, depth + 1);
  ExpectToken(is, binary, "}");
  return AddSplit(number, std::move(yes_values), yes, no);
}

void EventMap::Write(std::ostream &os, bool binary) const {
  WriteNode(os, binary, Root());
}

void EventMap::WriteNode(std::ostream &os, bool binary, int32 index) const {
  if (index == kNoNode) return WriteToken(os, binary, "NULL");
  const Node &node = nodes_[index];
  const bool is_table = node.kind == Node::kTable;
  WriteToken(os, binary,
             node.kind == Node::kLeaf ? "CE"
             : is_table               ? "TE"
                                      : "SE");
  WriteBasicType(os, binary, node.key_or_answer);
  if (node.kind == Node::kLeaf) return;
  if (is_table)
    WriteBasicType(os, binary, static_cast<uint32>(node.children.size()));
  else
    WriteIntegerVector(os, binary, node.yes_values);
  WriteToken(os, binary, is_table ? "(" : "{");
  for (const int32 child : node.children) WriteNode(os, binary, child);
  WriteToken(os, binary, is_table ? ")" : "}");
  if (!binary) os << '\n';
}

}  // namespace cortado
}  // namespace kaldi
