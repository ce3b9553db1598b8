#pragma once

#include <string>

namespace kaldi {
inline namespace cortado {

// A temporary folder that is removed with its contents.
class ScratchDir {
 public:
  ScratchDir();
  ScratchDir(const ScratchDir &) = delete;
  ScratchDir &operator=(const ScratchDir &) = delete;
  ~ScratchDir();

  std::string Path(const std::string &name) const { return path_ + "/" + name; }
  // Returns the file's path.
  std::string Write(const std::string &name, const std::string &contents) const;
  std::string Read(const std::string &name) const;

 private:
  std::string path_;
};

}  // namespace cortado
}  // namespace kaldi
