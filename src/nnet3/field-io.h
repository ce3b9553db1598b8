#pragma once

#include <iosfwd>
#include <string>
#include <utility>
#include <vector>

#include "base/io-funcs.h"
#include "matrix/kaldi-matrix.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

// Reads or writes a run of "<Tag> value" fields, so that one list of calls
// serves both directions. Writing never changes the values.
class FieldIo {
 public:
  FieldIo(std::istream &is, bool binary) : is_(&is), binary_(binary) {}
  FieldIo(std::ostream &os, bool binary) : os_(&os), binary_(binary) {}

  bool Reading() const { return is_ != nullptr; }

  // A tag and any number of values.
  template <typename... T>
  void Required(const char *tag, T *...values) {
    Tag(tag);
    (Value(values), ...);
  }
  // Always written, but older files may lack it. Returns whether it was there.
  template <typename... T>
  bool Added(const char *tag, T *...values) {
    if (Reading() && !NextIs(tag)) return false;
    Required(tag, values...);
    return true;
  }
  // Left out when it equals `absent`.
  template <typename T>
  void Optional(const char *tag, T *value, T absent) {
    if (Reading()) *value = absent;
    if (Reading() || *value != absent) Added(tag, value);
  }
  // Only in older files: read if it is there, never written.
  template <typename... T>
  bool Former(const char *tag, T *...values) {
    return Reading() && Added(tag, values...);
  }
  // Only in older files, and of no use now.
  template <typename T>
  void Discard(const char *tag) {
    T unused{};
    Former(tag, &unused);
  }
  // A tag with no value, whose presence means true.
  void Flag(const char *tag, bool *value);
  // Integers that the oldest files store as a vector of floats.
  void RequiredIndexes(const char *tag, std::vector<int32> *values);
  // A matrix that files store as one vector for each tag.
  void RequiredRows(const std::vector<const char *> &tags, Matrix<float> *rows);

 private:
  bool NextIs(const char *tag);
  void Tag(const char *tag);
  void Value(std::vector<int32> *values);
  void Value(std::vector<std::pair<int32, int32>> *values);
  template <typename T>
  void Value(T *value) {
    if constexpr (std::is_arithmetic_v<T>) {
      Reading() ? ReadBasicType(*is_, binary_, value)
                : WriteBasicType(*os_, binary_, *value);
    } else {
      Reading() ? value->Read(*is_, binary_) : value->Write(*os_, binary_);
    }
  }

  std::istream *is_ = nullptr;
  std::ostream *os_ = nullptr;
  bool binary_;
  std::string next_tag_;  // read but not yet claimed
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
