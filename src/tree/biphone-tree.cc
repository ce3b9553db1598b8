#include "tree/biphone-tree.h"

#include <algorithm>

#include "base/kaldi-error.h"
#include "util/integer-lists.h"

namespace kaldi {
inline namespace cortado {

namespace {

// Names a group of contexts that share their pdfs: a left and a central phone,
// where kAny stands for all those that are too rare.
using Tie = std::pair<int32, int32>;
constexpr int32 kAny = -1;

// A phone's own count is under kAny on the left.
std::map<Tie, int32> ReadCounts(const std::string &rxfilename,
                                const PdfClassCounts &phones) {
  std::map<Tie, int32> counts;
  for (const std::vector<int32> &line : ReadIntegerLines(rxfilename)) {
    const bool is_pair = line.size() == 3;
    if ((!is_pair && line.size() != 2) || line.back() < 0 ||
        phones.count(line.end()[-2]) == 0 ||
        (line[0] != 0 && phones.count(line[0]) == 0))
      KALDI_ERR << "The line of " << rxfilename << " that starts with "
                << line[0]
                << " must have one or two phones of the topology, and a count.";
    counts[{is_pair ? line[0] : kAny, line.end()[-2]}] = line.back();
  }
  return counts;
}

void SetChild(int32 value, int32 node, std::vector<int32> *table) {
  table->resize(std::max<size_t>(table->size(), value + 1), EventMap::kNoNode);
  (*table)[value] = node;
}

}  // namespace

void BiphoneTreeOptions::Register(OptionsItf *options) {
  options->Register(
      "ci-phones", &ci_phones,
      "Phones, such as 1:2:3, that have no context and give none");
  options->Register("phone-counts", &counts_rxfilename,
                    "File with lines 'left-phone phone count' and 'phone "
                    "count', by which rare contexts are tied");
  options->Register("min-biphone-count", &min_biphone_count,
                    "The rarer contexts of a phone share their pdfs");
  options->Register("min-monophone-count", &min_monophone_count,
                    "All phones that are no more frequent share those pdfs");
}

ContextDependency BiphoneTree(const BiphoneTreeOptions &options, PhoneSets sets,
                              const PdfClassCounts &num_classes) {
  const IntegerSet independent(options.ci_phones, "--ci-phones");
  PhoneSets dependent;
  sets = SetsOrSinglePhones(std::move(sets), num_classes);
  CheckPhoneSets(sets, num_classes);
  for (std::vector<int32> &set : sets) {
    set.erase(
        std::remove_if(set.begin(), set.end(),
                       [&](int32 phone) { return independent.Has(phone); }),
        set.end());
    std::sort(set.begin(), set.end());
    if (!set.empty()) dependent.push_back(set);
  }
  const bool ties = !options.counts_rxfilename.empty();
  std::map<Tie, int32> counts;
  if (ties) counts = ReadCounts(options.counts_rxfilename, num_classes);
  const auto tie_of = [&](int32 left, int32 phone) -> Tie {
    if (!ties || counts[{left, phone}] >= options.min_biphone_count)
      return {left, phone};
    return {kAny,
            counts[{kAny, phone}] > options.min_monophone_count ? phone : kAny};
  };

  EventMap map;
  int32 num_pdfs = 0;
  std::map<std::pair<Tie, int32>, int32> nodes;
  const auto pdfs_of = [&](const Tie &tie, int32 classes) {
    const auto [entry, is_new] = nodes.try_emplace({tie, classes});
    if (!is_new) return entry->second;
    std::vector<int32> leaves(classes);
    for (int32 &leaf : leaves) leaf = map.AddLeaf(num_pdfs++);
    return entry->second = map.AddTable(kPdfClass, std::move(leaves));
  };
  std::vector<int32> by_phone;
  for (const int32 phone : independent.Sorted()) {
    if (num_classes.count(phone) == 0)
      KALDI_ERR << "Phone " << phone
                << " of --ci-phones is not in the topology.";
    SetChild(phone, pdfs_of({0, phone}, num_classes.at(phone)), &by_phone);
  }
  for (const std::vector<int32> &set : dependent) {
    int32 classes = 1;
    for (const int32 phone : set)
      classes = std::max(classes, num_classes.at(phone));
    std::vector<int32> by_left{pdfs_of({0, set[0]}, classes)};
    for (const int32 left : independent.Sorted())
      SetChild(left, by_left[0], &by_left);
    for (const std::vector<int32> &lefts : dependent)
      for (const int32 left : lefts)
        SetChild(left, pdfs_of(tie_of(lefts[0], set[0]), classes), &by_left);
    const int32 node = map.AddTable(0, std::move(by_left));
    for (const int32 phone : set) SetChild(phone, node, &by_phone);
  }
  map.AddTable(1, std::move(by_phone));
  return {2, 1, std::move(map)};
}

}  // namespace cortado
}  // namespace kaldi
