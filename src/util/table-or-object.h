#pragma once

#include <optional>
#include <string>

#include "util/kaldi-io.h"
#include "util/kaldi-table.h"
#include "util/table-specifier.h"

namespace kaldi {
inline namespace cortado {

// An argument that is a table by utterance, a table by speaker if there is an
// utt2spk table, or one file for all utterances.
template <typename T>
class TableOrObject {
 public:
  TableOrObject(const std::string &name, const std::string &utt2spk_rspecifier)
      : table_(ParseRspecifier(name) ? name : "", utt2spk_rspecifier) {
    if (table_.IsOpen()) return;
    if (!utt2spk_rspecifier.empty())
      KALDI_ERR << "--utt2spk needs a table, such as ark:FILE, but " << name
                << " is one file.";
    ReadKaldiObject(name, &object_);
  }

  bool IsTable() const { return table_.IsOpen(); }
  // Null if the table lacks it. Valid until the next call.
  const T *Find(const std::string &utterance) {
    if (!IsTable()) return &object_;
    return table_.HasKey(utterance) ? &table_.Value(utterance) : nullptr;
  }

 private:
  RandomAccessTableReader<T> table_;
  T object_;
};

}  // namespace cortado
}  // namespace kaldi
