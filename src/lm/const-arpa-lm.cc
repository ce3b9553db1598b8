#include "lm/const-arpa-lm.h"

#include <cmath>
#include <cstring>
#include <limits>

#include "base/io-funcs.h"

namespace kaldi {
inline namespace cortado {

namespace {

constexpr int64 kBackoff = 1, kNumChildren = 2, kChildren = 3;

float FloatFromBits(int32 bits) {
  float value = 0.0f;
  std::memcpy(&value, &bits, sizeof(value));
  return value;
}

}  // namespace

void ConstArpaLm::Read(std::istream &is, bool binary) {
  if (!binary)
    KALDI_ERR
        << "This is not a const-arpa model; make one with arpa-to-const-arpa.";
  ExpectToken(is, true, "<ConstArpaLm>");
  ExpectToken(is, true, "<LmInfo>");
  for (int32 *field :
       {&sentence_start_, &sentence_end_, &unknown_word_, &order_})
    ReadBasicType(is, true, field);
  if (order_ < 1)
    KALDI_ERR << "The model is corrupt: its order is " << order_ << '.';
  ExpectToken(is, true, "</LmInfo>");
  auto arrays = std::make_shared<Arrays>();
  ExpectToken(is, true, "<LmStates>");
  ReadArray(is, ReadBasicType<int64>(is, true), &arrays->nodes);
  ExpectToken(is, true, "</LmStates>");
  ExpectToken(is, true, "<LmUnigram>");
  ReadArray(is, ReadCount(is, true, "number of words"), &arrays->unigram_nodes);
  ExpectToken(is, true, "</LmUnigram>");
  ExpectToken(is, true, "<LmOverflow>");
  ReadArray(is, ReadCount(is, true, "overflow size"), &arrays->far_nodes);
  ExpectToken(is, true, "</LmOverflow>");
  ExpectToken(is, true, "</ConstArpaLm>");
  arrays_ = std::move(arrays);
}

int32 ConstArpaLm::At(int64 index) const {
  if (static_cast<uint64>(index) >= arrays_->nodes.size())
    KALDI_ERR << "The const-arpa model is corrupt; build it again.";
  return arrays_->nodes[index];
}

std::optional<ConstArpaLm::Ngram> ConstArpaLm::Unigram(int32 word) const {
  if (static_cast<size_t>(word) >= arrays_->unigram_nodes.size() ||
      arrays_->unigram_nodes[word] <= 0)
    return std::nullopt;
  const int64 node = arrays_->unigram_nodes[word] - 1;
  return Ngram{FloatFromBits(At(node)), node};
}

std::optional<ConstArpaLm::Ngram> ConstArpaLm::Child(int64 node,
                                                     int32 word) const {
  for (int64 low = 0, high = At(node + kNumChildren); low < high;) {
    const int64 middle = (low + high) / 2;
    const int32 found = At(node + kChildren + 2 * middle);
    if (found < word) {
      low = middle + 1;
    } else if (found > word) {
      high = middle;
    } else {
      const int32 link = At(node + kChildren + 2 * middle + 1);
      if (link % 2 == 0) return Ngram{FloatFromBits(link), kNoNode};
      int64 child = node + link / 2;
      if (child <= node)
        child = static_cast<size_t>(node - child) < arrays_->far_nodes.size()
                    ? arrays_->far_nodes[node - child] - 1
                    : kNoNode;
      return Ngram{FloatFromBits(At(child)), child};
    }
  }
  return std::nullopt;
}

int64 ConstArpaLm::NodeOf(Span<const int32> words) const {
  std::optional<Ngram> ngram = Unigram(words[0]);
  for (size_t i = 1; i < words.size && ngram; ++i)
    ngram =
        ngram->node == kNoNode ? std::nullopt : Child(ngram->node, words[i]);
  return ngram ? ngram->node : kNoNode;
}

float ConstArpaLm::LogProb(std::vector<int32> history, int32 word) const {
  if (!Unigram(word)) word = unknown_word_;
  float backoff = 0.0f;
  for (; !history.empty(); history.erase(history.begin())) {
    const int64 node = NodeOf(history);
    if (node == kNoNode) continue;
    if (const std::optional<Ngram> ngram = Child(node, word))
      return backoff + ngram->log_prob;
    backoff += FloatFromBits(At(node + kBackoff));
  }
  const std::optional<Ngram> unigram = Unigram(word);
  return unigram ? backoff + unigram->log_prob
                 : -std::numeric_limits<float>::infinity();
}

int32 ConstArpaLm::StateOf(const std::vector<int32> &history) {
  const auto [entry, is_new] = states_.emplace(history, histories_.size());
  if (is_new) histories_.push_back(&entry->first);
  return entry->second;
}

int32 ConstArpaLm::Start() {
  states_.clear();
  histories_.clear();
  return StateOf(std::vector<int32>(order_ > 1 ? 1 : 0, sentence_start_));
}

std::optional<LanguageModel::Step> ConstArpaLm::Next(int32 state, int32 word) {
  std::vector<int32> history = *histories_[state];
  const float log_prob = LogProb(history, word);
  if (std::isinf(log_prob)) return std::nullopt;
  // As in Kaldi, a history is kept only if some longer n-gram begins with it.
  const auto is_context = [&] {
    const int64 node = history.size() < static_cast<size_t>(order_)
                           ? NodeOf(history)
                           : kNoNode;
    return node != kNoNode && At(node + kNumChildren) > 0;
  };
  history.push_back(word);
  while (!history.empty() && !is_context()) history.erase(history.begin());
  return Step{StateOf(history), -log_prob};
}

float ConstArpaLm::Final(int32 state) {
  return -LogProb(*histories_[state], sentence_end_);
}

}  // namespace cortado
}  // namespace kaldi
