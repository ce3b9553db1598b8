// Numbered objects on disk, for what is too large to hold for a whole corpus.

#pragma once

#include <memory>
#include <sstream>
#include <string>

#include "util/object-format.h"
#include "util/options-itf.h"

namespace kaldi {
inline namespace cortado {

// Binds --scratch-dir.
void RegisterScratchDir(OptionsItf *options, std::string *folder);

// Takes 16 bytes of memory for each number. Threads may share one.
class RecordFile {
 public:
  // Has no records, and takes none.
  RecordFile() = default;
  // Takes records, in a file that has no name and so goes however the process
  // ends. An empty `folder` is the system's temporary one.
  static RecordFile Create(const std::string &folder);
  // Gives the records that Save() wrote.
  static RecordFile Open(const std::string &path);

  bool IsCreated() const;
  // The file appears only when it is whole.
  void Save(const std::string &path) const;

  template <typename T>
  void Put(size_t number, const T &value) {
    std::ostringstream os;
    ObjectFormat<T>::Write(os, true, value);
    PutBytes(number, os.str());
  }
  bool Has(size_t number) const;
  // T() if there is no such record.
  template <typename T>
  T Get(size_t number) const {
    T value{};
    if (!Has(number)) return value;
    std::istringstream is(GetBytes(number));
    ObjectFormat<T>::Read(is, &value);
    return value;
  }

 private:
  struct State;

  void PutBytes(size_t number, const std::string &bytes);
  std::string GetBytes(size_t number) const;

  std::shared_ptr<State> state_;
};

}  // namespace cortado
}  // namespace kaldi
