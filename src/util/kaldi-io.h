// Extended filenames. For reading: a path, "-", "command |" or "path:offset".
// For writing: a path, "-" or "| command".

#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/io-funcs.h"
#include "util/object-format.h"

namespace kaldi {
inline namespace cortado {

class Input {
 public:
  // Throws, naming `rxfilename`, if it cannot be opened.
  explicit Input(const std::string &rxfilename);
  // Also reads the marker that says whether an object is binary.
  Input(const std::string &rxfilename, bool *binary) : Input(rxfilename) {
    *binary = ReadBinaryMarker(Stream());
  }
  ~Input();

  // Buffered, with a few characters of put-back. Seekable only for plain files.
  std::istream &Stream();
  // Throws if a read or the command behind a pipe failed.
  void Close();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

class Output {
 public:
  enum Visibility {
    // A regular file replaces the old one in Close(); without Close(), the old
    // one stays.
    kWhenComplete,
    // Others may read what is written so far, as from an archive.
    kAsWritten,
  };

  explicit Output(const std::string &wxfilename,
                  Visibility visibility = kWhenComplete);
  ~Output();

  // tellp() gives the number of bytes written.
  std::ostream &Stream();
  // Throws, naming the file, if any write or the command behind a pipe failed.
  void Close();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Open, call and close. Errors from the callback gain the file's name.
void ReadFrom(const std::string &rxfilename,
              const std::function<void(std::istream &)> &read);
void WriteTo(const std::string &wxfilename,
             const std::function<void(std::ostream &)> &write);

// Splits "name[range]". The range is empty if there is none, or if a file has
// the whole name.
std::pair<std::string, std::string> SplitRange(const std::string &rxfilename);

// One object in a file of its own; `rxfilename` may end with a range.
template <typename T>
void ReadKaldiObject(const std::string &rxfilename, T *object) {
  const auto name_and_range = SplitRange(rxfilename);
  ReadFrom(name_and_range.first, [&](std::istream &is) {
    ObjectFormat<T>::Read(is, object);
    if (!name_and_range.second.empty())
      *object = ObjectRange<T>::Extract(*object, name_and_range.second);
  });
}

template <typename T>
T ReadKaldiObject(const std::string &rxfilename) {
  T object{};
  ReadKaldiObject(rxfilename, &object);
  return object;
}

template <typename T>
void WriteKaldiObject(const T &object, const std::string &wxfilename,
                      bool binary) {
  WriteTo(wxfilename, [&](std::ostream &os) {
    ObjectFormat<T>::Write(os, binary, object);
  });
}

}  // namespace cortado
}  // namespace kaldi
