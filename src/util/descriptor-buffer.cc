#include "util/descriptor-buffer.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <utility>

namespace kaldi {
inline namespace cortado {

namespace {

constexpr size_t kPutBack = 16;
constexpr size_t kFirstReadSize = 8 << 10;
constexpr size_t kBufferSize = 120 << 10;  // below malloc's mmap threshold
constexpr size_t kDirectSize = 64 << 10;

// Each user has a quota of pipe memory, so only busy pipes are enlarged. The
// request fails harmlessly on anything but a pipe.
void EnlargeBusyPipe([[maybe_unused]] int descriptor, int64 before,
                     int64 after) {
  constexpr int64 kBusyBytes = 8 << 20;
  if (before >= kBusyBytes || after < kBusyBytes) return;
#ifdef F_SETPIPE_SZ
  fcntl(descriptor, F_SETPIPE_SZ, 1 << 20);
#endif
}

// After a failed call: whether to try again. Waits on a descriptor that our
// parent left non-blocking.
bool ShouldRetry(int descriptor, int16 event) {
  if (errno != EAGAIN) return errno == EINTR;
  pollfd request{descriptor, event, 0};
  poll(&request, 1, -1);
  return true;
}

}  // namespace

DescriptorReadBuffer::DescriptorReadBuffer(int descriptor, bool seekable)
    : descriptor_(descriptor),
      seekable_(seekable),
      storage_(new char[kPutBack + kBufferSize]),
      read_size_(kFirstReadSize) {
  KeepForPutBack(storage_.get(), 0);
}

size_t DescriptorReadBuffer::ReadSome(char *data, size_t size) {
  if (reached_end_) return 0;
  ssize_t count;
  do {
    count = seekable_ ? pread(descriptor_, data, size, end_position_)
                      : read(descriptor_, data, size);
  } while (count < 0 && ShouldRetry(descriptor_, POLLIN));
  if (count <= 0) {
    if (count < 0) error_ = errno;
    reached_end_ = true;
    return 0;
  }
  if (!seekable_)
    EnlargeBusyPipe(descriptor_, end_position_, end_position_ + count);
  end_position_ += count;
  return count;
}

void DescriptorReadBuffer::KeepForPutBack(const char *end, size_t available) {
  const size_t kept = std::min(kPutBack, available);
  char *start = storage_.get() + kPutBack;
  std::memmove(start - kept, end - kept, kept);
  setg(start - kept, start, start);
}

std::streambuf::int_type DescriptorReadBuffer::underflow() {
  if (gptr() == egptr()) {
    KeepForPutBack(gptr(), gptr() - eback());
    const size_t count = ReadSome(gptr(), read_size_);
    if (count == 0) return traits_type::eof();
    setg(eback(), gptr(), gptr() + count);
    read_size_ = std::min(2 * read_size_, kBufferSize);
  }
  return traits_type::to_int_type(*gptr());
}

std::streamsize DescriptorReadBuffer::xsgetn(char *data,
                                             std::streamsize count) {
  std::streamsize done = 0;
  while (done < count) {
    const size_t wanted = count - done;
    size_t got = 0;
    if (gptr() == egptr() && wanted >= std::min(read_size_, kDirectSize)) {
      got = ReadSome(data + done, wanted);
      KeepForPutBack(data + done + got, done + got);
    } else if (underflow() != traits_type::eof()) {
      got = std::min<size_t>(wanted, egptr() - gptr());
      std::memcpy(data + done, gptr(), got);
      gbump(static_cast<int>(got));
    }
    if (got == 0) break;
    done += static_cast<std::streamsize>(got);
  }
  return done;
}

std::streambuf::pos_type DescriptorReadBuffer::seekoff(
    off_type offset, std::ios::seekdir from, std::ios::openmode mode) {
  if (from == std::ios::cur) {
    offset += end_position_ - (egptr() - gptr());
  } else if (from == std::ios::end) {
    struct stat status {};
    if (fstat(descriptor_, &status) != 0) return -1;
    offset += status.st_size;
  }
  return seekpos(offset, mode);
}

std::streambuf::pos_type DescriptorReadBuffer::seekpos(
    pos_type position, std::ios::openmode /*mode*/) {
  const int64 target = position;
  if (!seekable_ || target < 0) return -1;
  reached_end_ = false;
  const int64 back = end_position_ - target;
  if (back >= 0 && back <= egptr() - eback()) {
    setg(eback(), egptr() - back, egptr());
  } else {
    KeepForPutBack(storage_.get(), 0);
    end_position_ = target;
    read_size_ = kFirstReadSize;
  }
  return position;
}

DescriptorWriteBuffer::DescriptorWriteBuffer(
    int descriptor, std::function<std::string()> prepare)
    : descriptor_(descriptor),
      prepare_(std::move(prepare)),
      storage_(new char[kBufferSize]) {
  setp(storage_.get(), storage_.get() + kBufferSize);
}

bool DescriptorWriteBuffer::WriteAll(const char *data, size_t size) {
  if (prepare_) failure_ = std::exchange(prepare_, nullptr)();
  while (size > 0 && failure_.empty()) {
    const ssize_t count = write(descriptor_, data, size);
    if (count >= 0) {
      EnlargeBusyPipe(descriptor_, written_, written_ + count);
      written_ += count;
      data += count;
      size -= count;
    } else if (!ShouldRetry(descriptor_, POLLOUT)) {
      reader_left_ = errno == EPIPE;
      failure_ = std::strerror(errno);
    }
  }
  return failure_.empty();
}

int DescriptorWriteBuffer::sync() {
  const bool written = WriteAll(pbase(), pptr() - pbase());
  setp(pbase(), epptr());
  return written ? 0 : -1;
}

std::streambuf::int_type DescriptorWriteBuffer::overflow(int_type c) {
  if (sync() != 0) return traits_type::eof();
  if (c == traits_type::eof()) return traits_type::not_eof(c);
  return sputc(traits_type::to_char_type(c));
}

std::streamsize DescriptorWriteBuffer::xsputn(const char *data,
                                              std::streamsize count) {
  if (count <= 0) return 0;
  if (static_cast<size_t>(count) >= kDirectSize)
    return sync() == 0 && WriteAll(data, count) ? count : 0;
  if (count > epptr() - pptr() && sync() != 0) return 0;
  std::memcpy(pptr(), data, count);
  pbump(static_cast<int>(count));
  return count;
}

std::streambuf::pos_type DescriptorWriteBuffer::seekoff(
    off_type offset, std::ios::seekdir from, std::ios::openmode /*mode*/) {
  return offset == 0 && from == std::ios::cur ? Position() : -1;
}

}  // namespace cortado
}  // namespace kaldi
