// Tables: keyed objects in archives and script files. T is any type with an
// ObjectFormat. Errors name the table and the key.

#pragma once

#include <memory>
#include <string>
#include <utility>

#include "util/table-core.h"

namespace kaldi {
inline namespace cortado {

// Reads in stored order, with Done() and Next() or as a range:
//   for (auto &[key, feats] : ReadTable<Matrix<float>>(rspecifier)) ...
// The value may be moved from.
template <typename T>
class SequentialTableReader {
 public:
  using Entry = std::pair<std::string, T>;

  explicit SequentialTableReader(const std::string &rspecifier)
      : source_(
            internal::EntrySource::Open(rspecifier, internal::DecoderOf<T>())) {
    Next();
  }

  bool Done() const { return done_; }
  const std::string &Key() const { return entry_.first; }
  T &Value() { return entry_.second; }
  void Next() {
    internal::AnyObject object;
    done_ = !source_->Next(&entry_.first, &object);
    if (!done_) entry_.second = std::move(*static_cast<T *>(object.get()));
  }

  struct Iterator {
    SequentialTableReader *reader;
    Entry &operator*() const { return reader->entry_; }
    void operator++() const { reader->Next(); }
    bool operator!=(const Iterator & /*end*/) const { return !reader->Done(); }
  };
  Iterator begin() { return {this}; }
  Iterator end() { return {this}; }

 private:
  std::unique_ptr<internal::EntrySource> source_;
  Entry entry_;
  bool done_ = false;
};

template <typename T>
SequentialTableReader<T> ReadTable(const std::string &rspecifier) {
  return SequentialTableReader<T>(rspecifier);
}

// Looks entries up by key. An empty `rspecifier` makes a closed reader, which
// has no keys. With `key_map_rspecifier` (utt2spk), keys are mapped first.
template <typename T>
class RandomAccessTableReader {
 public:
  explicit RandomAccessTableReader(const std::string &rspecifier,
                                   const std::string &key_map_rspecifier = "") {
    if (rspecifier.empty()) return;
    index_ = internal::EntryIndex::Open(rspecifier, internal::DecoderOf<T>());
    if (!key_map_rspecifier.empty())
      key_map_ = internal::EntryIndex::Open(key_map_rspecifier,
                                            internal::DecoderOf<std::string>());
  }

  bool IsOpen() const { return index_ != nullptr; }
  bool HasKey(const std::string &key) {
    return IsOpen() && index_->HasKey(Map(key));
  }
  // Valid until the next call with another key.
  const T &Value(const std::string &key) {
    KALDI_ASSERT(IsOpen());
    return *static_cast<const T *>(index_->Value(Map(key)));
  }

 private:
  const std::string &Map(const std::string &key) {
    return key_map_ ? *static_cast<const std::string *>(key_map_->Value(key))
                    : key;
  }

  std::unique_ptr<internal::EntryIndex> index_;
  std::unique_ptr<internal::EntryIndex> key_map_;
};

// An empty `wspecifier` makes a closed writer, which discards what it is given.
template <typename T>
class TableWriter {
 public:
  explicit TableWriter(const std::string &wspecifier) {
    if (!wspecifier.empty()) sink_ = internal::EntrySink::Open(wspecifier);
  }

  bool IsOpen() const { return sink_ != nullptr; }
  void Write(const std::string &key, const T &value) {
    if (!sink_) return;
    sink_->Write(key, [&](std::ostream &os, bool binary) {
      ObjectFormat<T>::Write(os, binary, value);
    });
    ++count_;
  }
  // Returns the number of entries written. Always call this: it throws if the
  // output failed, which a destructor cannot.
  int64 Close() {
    if (const auto sink = std::move(sink_)) sink->Close();
    return count_;
  }

 private:
  std::unique_ptr<internal::EntrySink> sink_;
  int64 count_ = 0;
};

}  // namespace cortado
}  // namespace kaldi
