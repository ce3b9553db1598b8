#include "fstext/ngram-fst.h"

#ifdef KALDI_HAVE_FST_NGRAM
#include <fst/extensions/ngram/ngram-fst.h>
#endif

#include <cstring>
#include <limits>

#include "fstext/fst-file.h"

namespace kaldi {
inline namespace cortado {

#ifdef KALDI_HAVE_FST_NGRAM

namespace {

void Require(bool holds, const char *part) {
  if (!holds) KALDI_ERR << "The n-gram FST's " << part << " are corrupt.";
}

struct Bitmap {
  size_t first_word;
  size_t num_bits;

  size_t EndWord() const { return first_word + (num_bits + 63) / 64; }
  bool Get(const std::vector<uint64> &data, size_t bit) const {
    return (data[first_word + bit / 64] >> bit % 64 & 1) != 0;
  }
  size_t CountOnes(const std::vector<uint64> &data) const {
    size_t ones = 0;
    for (size_t bit = 0; bit < num_bits; ++bit) ones += Get(data, bit);
    return ones;
  }
  // OpenFst's index counts the ones of whole words.
  bool HasZeroPadding(const std::vector<uint64> &data) const {
    return num_bits % 64 == 0 || data[EndWord() - 1] >> num_bits % 64 == 0;
  }
};

// The tree of histories lists each node's children as ones, and then a zero.
// The root is the only child of an imagined node, and has a child itself.
bool IsTree(const Bitmap &tree, const std::vector<uint64> &data) {
  int64 unlisted = 1;  // nodes whose zero is still to come
  size_t bit = 0;
  while (bit < tree.num_bits && unlisted > 0)
    unlisted += tree.Get(data, bit++) ? 1 : -1;
  return bit == tree.num_bits && unlisted == 0 && !tree.Get(data, 1);
}

template <typename T>
T ValueAt(const std::vector<uint64> &data, size_t index) {
  T value;
  std::memcpy(&value,
              reinterpret_cast<const char *>(data.data()) + index * sizeof(T),
              sizeof(T));
  return value;
}

// The layout is three counts, three bitmaps, the words of the histories and of
// the arcs, and the costs of backing off, of ending and of the arcs.
std::vector<uint64> ReadNgramData(std::istream &is) {
  std::vector<uint64> data;
  ReadArray(is, 3, &data);
  const size_t states = data[0], arcs = data[1], finals = data[2];
  constexpr size_t kMost = std::numeric_limits<int32>::max();
  Require(states >= 2 && states < kMost && arcs < kMost && finals <= states,
          "counts");
  const Bitmap tree{data.size(), 2 * states + 1};
  const Bitmap arcs_of_states{tree.EndWord(), arcs + states + 1};
  const Bitmap is_final{arcs_of_states.EndWord(), states};
  // These count values of four bytes.
  const size_t first_arc_word = 2 * is_final.EndWord() + states + 1;
  const size_t first_cost = first_arc_word + arcs;
  const size_t end = first_cost + (states + 1) + finals + (arcs + 1);

  std::vector<uint32> rest;
  ReadArray(is, end - 2 * data.size(), &rest);
  data.resize((end + 1) / 2);
  std::memcpy(&data[tree.first_word], rest.data(), rest.size() * 4);

  for (const Bitmap &bitmap : {tree, arcs_of_states, is_final})
    Require(bitmap.HasZeroPadding(data), "bitmaps");
  Require(IsTree(tree, data), "histories");
  Require(arcs_of_states.CountOnes(data) == arcs &&
              !arcs_of_states.Get(data, 0) &&
              !arcs_of_states.Get(data, arcs + states) &&
              is_final.CountOnes(data) == finals,
          "states");
  for (size_t i = first_arc_word; i < first_cost; ++i)
    Require(ValueAt<int32>(data, i) > 0, "words");
  for (size_t i = first_cost; i < end; ++i)
    CheckFstCost(ValueAt<float>(data, i));
  return data;
}

template <typename Ngram = fst::NGramFst<fst::StdArc>>
struct NgramWithData {
  // Before OpenFst 1.8, the constructor also asks whether it owns the data.
  static Ngram On(const char *bytes) {
    if constexpr (std::is_constructible_v<Ngram, const char *, bool>)
      return Ngram(bytes, false);
    else
      return Ngram(bytes);
  }
  explicit NgramWithData(std::istream &is)
      : data(ReadNgramData(is)),
        fst(On(reinterpret_cast<const char *>(data.data()))) {}

  const std::vector<uint64> data;
  const Ngram fst;
};

}  // namespace

std::shared_ptr<const fst::StdFst> ReadNgramFstAfterHeader(std::istream &is) {
  const auto both = std::make_shared<NgramWithData<>>(is);
  return {both, &both->fst};
}

std::unique_ptr<fst::StdFst> ToNgramFst(const fst::StdFst &acceptor) {
  return std::make_unique<fst::NGramFst<fst::StdArc>>(acceptor);
}

#else

constexpr const char *kNoLibrary =
    "This build's OpenFst has no library for FSTs of type 'ngram'; build one "
    "with tools/extras/install_openfst.sh, and configure again.";

std::shared_ptr<const fst::StdFst> ReadNgramFstAfterHeader(
    std::istream & /*is*/) {
  KALDI_ERR << kNoLibrary;
}

std::unique_ptr<fst::StdFst> ToNgramFst(const fst::StdFst & /*acceptor*/) {
  KALDI_ERR << kNoLibrary;
}

#endif

}  // namespace cortado
}  // namespace kaldi
