// Text files of integers, such as those in a lang directory's phones folder.

#pragma once

#include <string>
#include <vector>

#include "base/kaldi-types.h"

namespace kaldi {
inline namespace cortado {

// The integers of each line that is not blank.
std::vector<std::vector<int32>> ReadIntegerLines(const std::string &rxfilename);
void WriteIntegerLines(const std::vector<std::vector<int32>> &lines,
                       const std::string &wxfilename);

// All of a file's integers. An empty `rxfilename` gives none.
std::vector<int32> ReadIntegerList(const std::string &rxfilename);
// One on each line. An empty `wxfilename` writes nothing.
void WriteIntegerList(const std::vector<int32> &values,
                      const std::string &wxfilename);

// A set of small integers, such as phones.
class IntegerSet {
 public:
  IntegerSet() = default;
  explicit IntegerSet(std::vector<int32> members);
  // From a list such as "1:2:3". `what` names it in the error.
  IntegerSet(const std::string &list, const std::string &what);

  bool Has(int32 value) const;
  const std::vector<int32> &Sorted() const { return members_; }

 private:
  std::vector<int32> members_;
};

}  // namespace cortado
}  // namespace kaldi
