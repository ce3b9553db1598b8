#include "util/file-access.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstring>
#include <mutex>
#include <set>

#include "base/kaldi-error.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

namespace {

struct FilesBeingRead {
  std::mutex mutex;
  std::multiset<std::pair<dev_t, ino_t>> identities;
};

FilesBeingRead &BeingRead() {
  static FilesBeingRead files;
  return files;
}

// With its final slash; empty for a bare name.
std::string DirectoryOf(const std::string &path) {
  return path.substr(0, path.rfind('/') + 1);
}

// Follows symbolic links, so that renaming keeps them. Empty for links such as
// /dev/stdout, which stand for an open descriptor rather than a name.
std::string FollowLinks(std::string path) {
  constexpr int kMostLinks = 40;
  for (int i = 0; i < kMostLinks; ++i) {
    char target[PATH_MAX];
    const ssize_t size = readlink(path.c_str(), target, sizeof(target));
    if (size <= 0) return path;
    if (StartsWith(path, "/dev/") || StartsWith(path, "/proc/")) break;
    path = target[0] == '/' ? "" : DirectoryOf(path);
    path.append(target, size);
  }
  return "";
}

}  // namespace

ReadableFile::ReadableFile(const std::string &path)
    : descriptor_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (descriptor_ < 0)
    KALDI_ERR << "Cannot open " << path << ": " << std::strerror(errno)
              << "; check the path.";
  struct stat status {};
  fstat(descriptor_, &status);
  if (S_ISDIR(status.st_mode)) {
    close(descriptor_);
    KALDI_ERR << "Cannot open " << path << ": it is a directory; name a file.";
  }
  regular_ = S_ISREG(status.st_mode);
  identity_ = {status.st_dev, status.st_ino};
  const std::lock_guard<std::mutex> lock(BeingRead().mutex);
  BeingRead().identities.insert(identity_);
}

ReadableFile::~ReadableFile() {
  const std::lock_guard<std::mutex> lock(BeingRead().mutex);
  BeingRead().identities.erase(BeingRead().identities.find(identity_));
  close(descriptor_);
}

WritableFile::WritableFile(const std::string &path,
                           bool replace_when_complete) {
  if (replace_when_complete && OpenTemporary(path)) return;
  descriptor_ = open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor_ < 0)
    KALDI_ERR << "Cannot write " << path << ": " << std::strerror(errno)
              << "; check that its directory exists and is writable.";
}

WritableFile::~WritableFile() {
  if (descriptor_ >= 0) close(descriptor_);
  if (!temporary_path_.empty()) unlink(temporary_path_.c_str());
}

bool WritableFile::OpenTemporary(const std::string &path) {
  final_path_ = FollowLinks(path);
  if (final_path_.empty()) return false;
  struct stat old {};
  const bool exists = stat(final_path_.c_str(), &old) == 0;
  if (exists &&
      (!S_ISREG(old.st_mode) || access(final_path_.c_str(), W_OK) != 0))
    return false;

  // Jobs on other hosts may share the directory, and our process id.
  static std::atomic<int> serial{0};
  const std::string stem =
      DirectoryOf(final_path_) + ".partial-" + std::to_string(getpid()) + "-";
  std::string name;
  do {
    name = stem + std::to_string(serial++);
    descriptor_ =
        open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  } while (descriptor_ < 0 && errno == EEXIST);
  if (descriptor_ < 0) {
    // Writing in place on a full disk would lose the old file.
    if (errno == ENOSPC || errno == EDQUOT)
      KALDI_ERR << "Cannot write " << path << ": " << std::strerror(errno)
                << "; free some space.";
    return false;
  }
  temporary_path_ = name;
  if (exists) fchmod(descriptor_, old.st_mode & 0777);
  return true;
}

std::string WritableFile::Truncate() const {
  struct stat status {};
  if (fstat(descriptor_, &status) != 0) return std::strerror(errno);
  if (!S_ISREG(status.st_mode) || status.st_size == 0) return "";
  const std::lock_guard<std::mutex> lock(BeingRead().mutex);
  if (BeingRead().identities.count({status.st_dev, status.st_ino}) > 0)
    return "It is also an input, so it was left as it is; write to another "
           "file";
  return ftruncate(descriptor_, 0) == 0 ? "" : std::strerror(errno);
}

std::string WritableFile::Close() {
  if (close(std::exchange(descriptor_, -1)) != 0) return std::strerror(errno);
  if (!temporary_path_.empty() &&
      std::rename(temporary_path_.c_str(), final_path_.c_str()) != 0)
    return std::strerror(errno);
  temporary_path_.clear();
  return "";
}

}  // namespace cortado
}  // namespace kaldi
