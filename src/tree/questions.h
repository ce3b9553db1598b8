// What a tree may ask about a context.

#pragma once

#include <map>
#include <vector>

#include "tree/tree-stats.h"
#include "util/integer-lists.h"
#include "util/options-itf.h"

namespace kaldi {
inline namespace cortado {

struct ContextOptions {
  int32 width = 3;
  int32 central_position = 1;

  void Register(OptionsItf *options);
  // Throws, naming the flags, if they make no sense.
  void Check() const;
};

using PhoneSets = std::vector<std::vector<int32>>;

// Splits `sets` in two, again and again, by how the phones sound in
// `pdf_classes`. Returns the phones of each part.
PhoneSets ClusterPhones(const TreeStats &stats, const PhoneSets &sets,
                        int32 central_position, const IntegerSet &pdf_classes);

struct Questions {
  Questions() = default;
  // Asks for each of `sets` at each position, and for each range of classes
  // from 0.
  Questions(PhoneSets sets, int32 context_width, int32 num_pdf_classes);

  // For each key of an event, sorted sets of values.
  std::map<int32, std::vector<std::vector<int32>>> by_key;

  void Read(std::istream &is, bool binary);
  void Write(std::ostream &os, bool binary) const;
};

}  // namespace cortado
}  // namespace kaldi
