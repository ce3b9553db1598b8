#include "lm/const-arpa-writer.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "base/io-funcs.h"

namespace kaldi {
inline namespace cortado {

namespace {

// The format has an entry for every id up to the largest.
constexpr int32 kLargestWord = 1 << 26;

int32 BitsOf(float value) {
  int32 bits = 0;
  std::memcpy(&bits, &value, sizeof(bits));
  return bits;
}

// Lays the nodes out depth first, as lm/const-arpa-lm.h describes them.
class Packer {
 public:
  explicit Packer(const ArpaModel &model)
      : ngrams_(model.Ngrams()),
        sorted_(ngrams_.size() - 1),
        first_child_(ngrams_.size() + 1) {
    std::iota(sorted_.begin(), sorted_.end(), 1);
    std::sort(sorted_.begin(), sorted_.end(), [this](int32 a, int32 b) {
      return std::pair(ngrams_[a].history, ngrams_[a].word) <
             std::pair(ngrams_[b].history, ngrams_[b].word);
    });
    for (const int32 ngram : sorted_)
      ++first_child_[ngrams_[ngram].history + 1];
    std::partial_sum(first_child_.begin(), first_child_.end(),
                     first_child_.begin());
    for (int32 i = 0; i < first_child_[1]; ++i) {
      const int32 word = ngrams_[sorted_[i]].word;
      if (word > kLargestWord)
        KALDI_ERR << "The word id " << word << " is above " << kLargestWord
                  << "; number the words from 0, as in words.txt.";
      unigram_nodes.resize(static_cast<size_t>(word) + 1);
      unigram_nodes[word] = Pack(sorted_[i]) + 1;
    }
  }

  std::vector<int32> nodes;
  std::vector<int64> unigram_nodes, far_nodes;

 private:
  int64 Pack(int32 ngram) {
    const auto node = static_cast<int64>(nodes.size());
    const int32 num_children = first_child_[ngram + 1] - first_child_[ngram];
    nodes.insert(nodes.end(),
                 {BitsOf(ngrams_[ngram].log_prob),
                  BitsOf(ngrams_[ngram].log_backoff), num_children});
    size_t slot = nodes.size();
    nodes.resize(slot + 2 * static_cast<size_t>(num_children));
    for (int32 i = first_child_[ngram]; i < first_child_[ngram + 1]; ++i) {
      const int32 link = LinkTo(sorted_[i], node);
      nodes[slot++] = ngrams_[sorted_[i]].word;
      nodes[slot++] = link;
    }
    return node;
  }

  int32 LinkTo(int32 child, int64 parent_node) {
    if (!ngrams_[child].has_children && ngrams_[child].log_backoff == 0)
      return BitsOf(ngrams_[child].log_prob) & ~1;
    constexpr int64 kFarthest = (1 << 30) - 1;
    const int64 node = Pack(child);
    if (node - parent_node <= kFarthest)
      return static_cast<int32>(2 * (node - parent_node) + 1);
    far_nodes.push_back(node + 1);
    return 1 - 2 * static_cast<int32>(far_nodes.size());
  }

  const std::vector<ArpaModel::Ngram> &ngrams_;
  std::vector<int32> sorted_, first_child_;
};

template <typename Count, typename T>
void WriteSection(std::ostream &os, const std::string &name,
                  const std::vector<T> &values) {
  WriteToken(os, true, '<' + name + '>');
  WriteBasicType(os, true, static_cast<Count>(values.size()));
  os.write(reinterpret_cast<const char *>(values.data()),
           static_cast<std::streamsize>(values.size() * sizeof(T)));
  WriteToken(os, true, "</" + name + '>');
}

}  // namespace

void WriteConstArpa(const ArpaModel &model, int32 unknown_word,
                    std::ostream &os) {
  const Packer packed(model);
  InitKaldiOutputStream(os, true);
  WriteToken(os, true, "<ConstArpaLm>");
  WriteToken(os, true, "<LmInfo>");
  for (const int32 field : {model.SentenceStart(), model.SentenceEnd(),
                            unknown_word, model.Order()})
    WriteBasicType(os, true, field);
  WriteToken(os, true, "</LmInfo>");
  WriteSection<int64>(os, "LmStates", packed.nodes);
  WriteSection<int32>(os, "LmUnigram", packed.unigram_nodes);
  WriteSection<int32>(os, "LmOverflow", packed.far_nodes);
  WriteToken(os, true, "</ConstArpaLm>");
}

}  // namespace cortado
}  // namespace kaldi
