// What tables and RunProgram share with util/kaldi-io.cc.

#pragma once

#include <optional>
#include <string>

#include "util/kaldi-io.h"

namespace kaldi {
inline namespace cortado {

namespace internal {

struct FileOffset {
  std::string path;
  int64 offset;
};
// Splits "path:offset"; empty for any other rxfilename.
std::optional<FileOffset> ParseFileOffset(const std::string &rxfilename);
// Also empty if the colon and the digits are part of a file's own name.
std::optional<FileOffset> FindFileOffset(const std::string &rxfilename);

// The names as errors give them.
std::string InputName(const std::string &rxfilename);
std::string OutputName(const std::string &wxfilename);

// Call inside a catch block, after `input` failed to parse. Like
// RethrowWithContext, but a failed read or command takes the blame if there is
// one.
[[noreturn]] void RethrowReadError(Input *input, const std::string &context);

// Whether a write failed because the reader of standard output had exited.
bool StandardOutputReaderLeft();

}  // namespace internal

}  // namespace cortado
}  // namespace kaldi
