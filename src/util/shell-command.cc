#include "util/shell-command.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <utility>

#include "base/kaldi-error.h"
#include "util/command-policy.h"

namespace kaldi {
inline namespace cortado {

namespace {

// Returns an errno. Unlike fork, posix_spawn is cheap in a process that has
// mapped a large model or a GPU.
int Spawn(const std::string &command, int descriptor, int as_descriptor,
          pid_t *process) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, descriptor, as_descriptor);

  // RunProgram ignores these signals, and children would inherit that.
  sigset_t restored;
  sigemptyset(&restored);
  sigaddset(&restored, SIGPIPE);
  sigaddset(&restored, SIGXFSZ);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &restored);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);

  const char *arguments[] = {"sh", "-c", command.c_str(), nullptr};
  const int error = posix_spawn(process, "/bin/sh", &actions, &attributes,
                                const_cast<char *const *>(arguments), environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

}  // namespace

ShellCommand::ShellCommand(const std::string &command, Direction direction) {
  if (CommandsAreForbidden())
    KALDI_ERR << "Cannot run '" << command
              << "': commands are forbidden in this process; name a file.";
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0)
    KALDI_ERR << "Cannot make a pipe for '" << command
              << "': " << std::strerror(errno) << ".";
  const bool reading = direction == kReadFrom;
  descriptor_ = ends[reading ? 0 : 1];
  const int child_end = ends[reading ? 1 : 0];
  const int error = Spawn(command, child_end,
                          reading ? STDOUT_FILENO : STDIN_FILENO, &process_);
  close(child_end);
  if (error != 0) {
    close(descriptor_);
    KALDI_ERR << "Cannot run '" << command << "': " << std::strerror(error)
              << ".";
  }
}

std::string ShellCommand::Finish() {
  if (descriptor_ < 0) return "";
  close(std::exchange(descriptor_, -1));
  int status = 0;
  while (waitpid(process_, &status, 0) < 0 && errno == EINTR) continue;
  if (status == 0) return "";
  const std::string how =
      WIFSIGNALED(status)
          ? "was killed by signal " + std::to_string(WTERMSIG(status))
          : "exited with status " + std::to_string(WEXITSTATUS(status));
  return "The command " + how + "; see its messages above";
}

}  // namespace cortado
}  // namespace kaldi
