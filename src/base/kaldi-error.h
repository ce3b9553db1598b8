// Logging and errors. Lines have the form that recipe scripts parse:
//   LOG (program[version]:Function():file.cc:line) message

#pragma once

#include <exception>
#include <sstream>
#include <stdexcept>
#include <string>

#include "base/kaldi-types.h"

namespace kaldi {
inline namespace cortado {

struct SourceLocation {
  const char *function;
  const char *file;
  int line;
};

// What KALDI_ERR throws. Nothing is printed until a handler, usually
// RunProgram, reports it, so callers can add context or recover in silence.
class KaldiFatalError : public std::runtime_error {
 public:
  KaldiFatalError(const std::string &message, SourceLocation where)
      : std::runtime_error(message), where_(where) {}
  const char *KaldiMessage() const { return what(); }
  const SourceLocation &Where() const { return where_; }

 private:
  SourceLocation where_;
};

void SetProgramName(const std::string &name);
const std::string &GetProgramName();
void SetVerboseLevel(int32 level);
int32 GetVerboseLevel();

// Severities; a positive value is a verbose level.
constexpr int kLogError = -2;
constexpr int kLogWarning = -1;
constexpr int kLogInfo = 0;

// Writes one whole line to stderr. Thread-safe.
void WriteLogLine(int severity, const SourceLocation &where,
                  const std::string &message);

// Call inside a catch block: throws the current exception again as a
// KaldiFatalError that reads "<context>: <original message>".
[[noreturn]] void RethrowWithContext(const std::string &context);

namespace internal {

class Message {
 public:
  template <typename T>
  Message &operator<<(const T &value) {
    text_ << value;
    return *this;
  }
  std::string Text() const { return text_.str(); }

 private:
  std::ostringstream text_;
};

// `&` binds more loosely than `<<`, so these see the finished message.
struct Logger {
  int severity;
  SourceLocation where;
  void operator&(const Message &message) const;
};
struct Thrower {
  SourceLocation where;
  [[noreturn]] void operator&(const Message &message) const;
};

[[noreturn]] void FailAssertion(const char *condition,
                                const SourceLocation &where);

}  // namespace internal

}  // namespace cortado
}  // namespace kaldi

// NOLINTBEGIN(bugprone-macro-parentheses): callers append `<< text`.
#define KALDI_HERE (::kaldi::SourceLocation{__func__, __FILE__, __LINE__})
#define KALDI_LOG_AT(severity) \
  ::kaldi::internal::Logger{severity, KALDI_HERE} & ::kaldi::internal::Message()
#define KALDI_LOG KALDI_LOG_AT(::kaldi::kLogInfo)
#define KALDI_WARN KALDI_LOG_AT(::kaldi::kLogWarning)
#define KALDI_VLOG(level) \
  (level) > ::kaldi::GetVerboseLevel() ? (void)0 : KALDI_LOG_AT(level)

// For bad input: name the file or key, and the remedy.
#define KALDI_ERR \
  ::kaldi::internal::Thrower{KALDI_HERE} & ::kaldi::internal::Message()
// NOLINTEND(bugprone-macro-parentheses)

// For our own bugs. Always checked; throws KaldiFatalError.
#define KALDI_ASSERT(condition) \
  ((condition) ? (void)0        \
               : ::kaldi::internal::FailAssertion(#condition, KALDI_HERE))
