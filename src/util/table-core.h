// The part of tables that does not depend on the stored type, so that it is
// compiled once. Programs use util/kaldi-table.h.

#pragma once

#include <functional>
#include <iosfwd>
#include <memory>
#include <string>

#include "util/object-format.h"
#include "util/table-specifier.h"

namespace kaldi {
inline namespace cortado {

namespace internal {

using AnyObject = std::shared_ptr<void>;

struct ObjectDecoder {
  std::function<AnyObject(std::istream &is)> read;
  AnyObject (*extract_range)(const void *object, const std::string &range);
};

template <typename T>
ObjectDecoder DecoderOf() {
  return {[](std::istream &is) -> AnyObject {
            auto object = std::make_shared<T>();
            ObjectFormat<T>::Read(is, object.get());
            return object;
          },
          [](const void *object, const std::string &range) -> AnyObject {
            return std::make_shared<T>(ObjectRange<T>::Extract(
                *static_cast<const T *>(object), range));
          }};
}

// Throws if it is no rspecifier.
Rspecifier TableToRead(const std::string &rspecifier);

class EntrySource {
 public:
  static std::unique_ptr<EntrySource> Open(const Rspecifier &spec,
                                           const ObjectDecoder &decoder);
  static std::unique_ptr<EntrySource> Open(const std::string &rspecifier,
                                           const ObjectDecoder &decoder) {
    return Open(TableToRead(rspecifier), decoder);
  }
  virtual ~EntrySource() = default;
  // False at the end, once the input is known to have closed without error. An
  // archive sets `key` before it reads the object.
  virtual bool Next(std::string *key, AnyObject *object) = 0;
};

class EntryIndex {
 public:
  static std::unique_ptr<EntryIndex> Open(const std::string &rspecifier,
                                          const ObjectDecoder &decoder);
  virtual ~EntryIndex() = default;
  virtual bool HasKey(const std::string &key) = 0;
  // Throws, naming the table, if `key` is absent.
  virtual const void *Value(const std::string &key) = 0;
};

class EntrySink {
 public:
  using Encoder = std::function<void(std::ostream &os, bool binary)>;
  static std::unique_ptr<EntrySink> Open(const std::string &wspecifier);
  virtual ~EntrySink() = default;
  virtual void Write(const std::string &key, const Encoder &encode) = 0;
  virtual void Close() = 0;
};

}  // namespace internal

}  // namespace cortado
}  // namespace kaldi
