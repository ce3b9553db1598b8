#pragma once

#include <sys/types.h>

#include <string>

namespace kaldi {
inline namespace cortado {

// A command run by /bin/sh, with a pipe to its input or from its output.
class ShellCommand {
 public:
  enum Direction { kReadFrom, kWriteTo };

  ShellCommand(const std::string &command, Direction direction);
  ShellCommand(const ShellCommand &) = delete;
  ShellCommand &operator=(const ShellCommand &) = delete;
  ~ShellCommand() { Finish(); }

  int Descriptor() const { return descriptor_; }
  // Closes the pipe and waits. Returns how the command failed, or an empty
  // string.
  std::string Finish();

 private:
  int descriptor_ = -1;
  pid_t process_ = 0;
};

}  // namespace cortado
}  // namespace kaldi
