// Stream buffers over file descriptors, which they borrow. Large transfers go
// straight between the descriptor and the caller's memory.

#pragma once

#include <functional>
#include <ios>
#include <memory>
#include <streambuf>
#include <string>

#include "base/kaldi-types.h"

namespace kaldi {
inline namespace cortado {

class DescriptorReadBuffer final : public std::streambuf {
 public:
  // If `seekable`, `descriptor` is at the start of a regular file.
  DescriptorReadBuffer(int descriptor, bool seekable);

  bool ReachedEnd() const { return reached_end_; }
  // The errno of a read that failed, or 0.
  int Error() const { return error_; }

 private:
  int_type underflow() override;
  std::streamsize xsgetn(char *data, std::streamsize count) override;
  pos_type seekoff(off_type offset, std::ios::seekdir from,
                   std::ios::openmode mode) override;
  pos_type seekpos(pos_type position, std::ios::openmode mode) override;

  // Returns 0 at the end or on an error.
  size_t ReadSome(char *data, size_t size);
  // Empties the buffer but for the last of the bytes before `end`.
  void KeepForPutBack(const char *end, size_t available);

  const int descriptor_;
  const bool seekable_;
  std::unique_ptr<char[]> storage_;
  // Small after a seek, so that scattered entries cost little; then it grows.
  size_t read_size_;
  int64 end_position_ = 0;  // of egptr() in the file
  bool reached_end_ = false;
  int error_ = 0;
};

class DescriptorWriteBuffer final : public std::streambuf {
 public:
  // `prepare` runs before the first write or flush. It returns why nothing may
  // be written, or an empty string.
  explicit DescriptorWriteBuffer(
      int descriptor, std::function<std::string()> prepare = nullptr);

  int64 Position() const { return written_ + (pptr() - pbase()); }
  // Why a write failed, or an empty string.
  const std::string &Failure() const { return failure_; }
  bool ReaderLeft() const { return reader_left_; }

 private:
  int_type overflow(int_type c) override;
  std::streamsize xsputn(const char *data, std::streamsize count) override;
  int sync() override;
  pos_type seekoff(off_type offset, std::ios::seekdir from,
                   std::ios::openmode mode) override;

  bool WriteAll(const char *data, size_t size);

  const int descriptor_;
  std::function<std::string()> prepare_;
  std::unique_ptr<char[]> storage_;
  int64 written_ = 0;
  std::string failure_;
  bool reader_left_ = false;
};

}  // namespace cortado
}  // namespace kaldi
