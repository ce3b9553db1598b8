#include "base/kaldi-error.h"

#include <atomic>
#include <cstdio>
#include <forward_list>
#include <mutex>
#include <new>
#include <string_view>

#include "base/log-handler.h"

namespace kaldi {
inline namespace cortado {

namespace {

// Scripts compare the leading numbers with the Kaldi version they need.
constexpr const char *kVersion = "5.5-cortado";

std::atomic<int32> verbose_level{0};
std::atomic<const LogHandler *> log_handler{nullptr};

std::string &ProgramName() {
  static std::string name;
  return name;
}

std::string SeverityName(int severity) {
  if (severity > kLogInfo) return "VLOG[" + std::to_string(severity) + "]";
  if (severity == kLogInfo) return "LOG";
  return severity == kLogWarning ? "WARNING" : "ERROR";
}

std::string Describe(const SourceLocation &where) {
  const std::string_view path = where.file;
  std::string function = where.function;
  // A program's body is a lambda, which has no name of its own.
  if (function == "operator()")
    function = path.find("bin/") == std::string_view::npos ? "lambda" : "main";
  return function + "():" + std::string(path.substr(path.rfind('/') + 1)) +
         ":" + std::to_string(where.line);
}

// Errors quote bad input. A zero in it would end what() before the remedy, and
// other control bytes would act on the terminal.
std::string WithControlBytesSpelled(const std::string &text) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string spelled;
  for (const unsigned char c : text) {
    if (c >= ' ' || c == '\n' || c == '\t')
      spelled += static_cast<char>(c);
    else
      spelled += {'\\', 'x', kDigits[c / 16], kDigits[c % 16]};
  }
  return spelled;
}

}  // namespace

void SetProgramName(const std::string &name) { ProgramName() = name; }
const std::string &GetProgramName() { return ProgramName(); }
void SetVerboseLevel(int32 level) { verbose_level = level; }
int32 GetVerboseLevel() { return verbose_level; }

void SetLogHandler(LogHandler handler) {
  // All are kept, so that logging needs no lock, even during exit.
  static auto &handlers = *new std::forward_list<LogHandler>;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  log_handler = handler ? &handlers.emplace_front(std::move(handler)) : nullptr;
}

void WriteLogLine(int severity, const SourceLocation &where,
                  const std::string &message) {
  if (const LogHandler *handler = log_handler)
    return (*handler)(severity, message);
  const std::string line = SeverityName(severity) + " (" + ProgramName() + "[" +
                           kVersion + "]:" + Describe(where) + ") " + message +
                           "\n";
  std::fwrite(line.data(), 1, line.size(), stderr);
}

void RethrowWithContext(const std::string &context) {
  try {
    throw;
  } catch (const KaldiFatalError &error) {
    throw KaldiFatalError(
        WithControlBytesSpelled(context) + ": " + error.what(), error.Where());
  } catch (const std::bad_alloc &) {
    KALDI_ERR << context << ": Out of memory.";
  } catch (const std::exception &error) {
    KALDI_ERR << context << ": " << error.what();
  }
}

namespace internal {

void Logger::operator&(const Message &message) const {
  WriteLogLine(severity, where, message.Text());
}

void Thrower::operator&(const Message &message) const {
  throw KaldiFatalError(WithControlBytesSpelled(message.Text()), where);
}

void FailAssertion(const char *condition, const SourceLocation &where) {
  throw KaldiFatalError(std::string("Assertion failed: (") + condition +
                            "). This is a bug in Cortado; please report it.",
                        where);
}

}  // namespace internal

}  // namespace cortado
}  // namespace kaldi
