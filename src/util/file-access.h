// Opens files so that a failed or mistaken command loses no data.

#pragma once

#include <sys/types.h>

#include <string>
#include <utility>

namespace kaldi {
inline namespace cortado {

class ReadableFile {
 public:
  // Throws, naming `path`, if it cannot be opened.
  explicit ReadableFile(const std::string &path);
  ReadableFile(const ReadableFile &) = delete;
  ReadableFile &operator=(const ReadableFile &) = delete;
  ~ReadableFile();

  int Descriptor() const { return descriptor_; }
  bool IsRegular() const { return regular_; }

 private:
  int descriptor_;
  bool regular_ = false;
  std::pair<dev_t, ino_t> identity_;
};

// The strings that this class returns say what failed; empty means success.
class WritableFile {
 public:
  // With `replace_when_complete`, writes beside a regular file and renames in
  // Close(). Throws, naming `path`, if it cannot be opened.
  WritableFile(const std::string &path, bool replace_when_complete);
  WritableFile(const WritableFile &) = delete;
  WritableFile &operator=(const WritableFile &) = delete;
  ~WritableFile();

  int Descriptor() const { return descriptor_; }
  // Call before the first write: until then the old contents stay. Refuses a
  // file that a ReadableFile has open.
  std::string Truncate() const;
  std::string Close();

 private:
  bool OpenTemporary(const std::string &path);

  int descriptor_ = -1;
  std::string temporary_path_;  // empty when writing in place
  std::string final_path_;
};

}  // namespace cortado
}  // namespace kaldi
