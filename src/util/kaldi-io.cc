#include "util/kaldi-io.h"

#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstring>
#include <optional>

#include "util/descriptor-buffer.h"
#include "util/file-access.h"
#include "util/io-details.h"
#include "util/one-object.h"
#include "util/shell-command.h"
#include "util/table-specifier.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

namespace {

std::atomic<bool> standard_output_reader_left{false};

bool IsStandardStream(const std::string &name) {
  return name.empty() || name == "-";
}

// Shared, so that what one Input read ahead is there for the next.
DescriptorReadBuffer &StandardInputBuffer() {
  static DescriptorReadBuffer buffer(STDIN_FILENO, false);
  return buffer;
}

bool Exists(const std::string &path) { return access(path.c_str(), F_OK) == 0; }

void RefuseSpecifier(const std::string &name) {
  if (ParseRspecifier(name) || ParseWspecifier(name))
    KALDI_ERR << "Expected a filename but got the table " << name
              << "; check the order of the arguments, or drop the prefix.";
}

}  // namespace

struct Input::State {
  std::string name;
  std::optional<ReadableFile> file;
  std::optional<ShellCommand> command;
  std::optional<DescriptorReadBuffer> own_buffer;
  DescriptorReadBuffer *buffer = nullptr;
  std::istream stream{nullptr};
};

Input::Input(const std::string &rxfilename)
    : state_(std::make_unique<State>()) {
  State &s = *state_;
  s.name = internal::InputName(rxfilename);
  RefuseSpecifier(rxfilename);
  const std::string_view trimmed = Trim(rxfilename);
  const auto place = internal::FindFileOffset(rxfilename);
  if (IsStandardStream(rxfilename)) {
    s.buffer = &StandardInputBuffer();
  } else if (EndsWith(trimmed, "|")) {
    s.command.emplace(std::string(trimmed.substr(0, trimmed.size() - 1)),
                      ShellCommand::kReadFrom);
    s.buffer = &s.own_buffer.emplace(s.command->Descriptor(), false);
  } else {
    s.file.emplace(place ? place->path : rxfilename);
    s.buffer = &s.own_buffer.emplace(s.file->Descriptor(), s.file->IsRegular());
  }
  s.stream.rdbuf(s.buffer);
  if (place && !s.stream.seekg(place->offset))
    KALDI_ERR << "Cannot seek to " << rxfilename
              << "; offsets need a regular file.";
}

Input::~Input() = default;

std::istream &Input::Stream() { return state_->stream; }

void Input::Close() {
  State &s = *state_;
  std::string failure;
  if (s.command) {
    // A command that has little left to say may finish, and its status counts.
    // One that we cut short fails through no fault of its own.
    constexpr std::streamsize kMostLeftOver = 1 << 16;
    s.stream.clear();
    s.stream.ignore(kMostLeftOver);
    failure = s.command->Finish();
    if (!s.buffer->ReachedEnd()) failure.clear();
    s.command.reset();
  }
  s.file.reset();
  if (s.buffer->Error() != 0) failure = std::strerror(s.buffer->Error());
  if (!failure.empty())
    KALDI_ERR << "Cannot read " << s.name << ": " << failure << ".";
}

struct Output::State {
  std::string name;
  Visibility visibility = kWhenComplete;
  bool closed = false;
  std::optional<WritableFile> file;
  std::optional<ShellCommand> command;
  std::optional<DescriptorWriteBuffer> buffer;
  std::ostream stream{nullptr};
};

Output::Output(const std::string &wxfilename, Visibility visibility)
    : state_(std::make_unique<State>()) {
  State &s = *state_;
  s.name = internal::OutputName(wxfilename);
  s.visibility = visibility;
  RefuseSpecifier(wxfilename);
  const std::string_view trimmed = Trim(wxfilename);
  if (IsStandardStream(wxfilename)) {
    std::fflush(stdout);
    s.buffer.emplace(STDOUT_FILENO);
  } else if (StartsWith(trimmed, "|")) {
    s.command.emplace(std::string(trimmed.substr(1)), ShellCommand::kWriteTo);
    s.buffer.emplace(s.command->Descriptor());
  } else if (EndsWith(trimmed, "|")) {
    KALDI_ERR << "Cannot write " << s.name
              << "; an output command starts with '|'.";
  } else {
    s.file.emplace(wxfilename, visibility == kWhenComplete);
    s.buffer.emplace(s.file->Descriptor(), [&s] { return s.file->Truncate(); });
  }
  s.stream.rdbuf(&*s.buffer);
  InitKaldiOutputStream(s.stream, false);
}

Output::~Output() {
  State &s = *state_;
  if (!s.closed && s.visibility == kAsWritten && s.buffer->Position() > 0)
    s.buffer->pubsync();
}

std::ostream &Output::Stream() { return state_->stream; }

void Output::Close() {
  State &s = *state_;
  if (std::exchange(s.closed, true)) return;
  s.buffer->pubsync();
  std::string failure = s.buffer->Failure();
  if (failure.empty() && !s.stream) failure = "The data could not be encoded";
  if (s.command) {
    const std::string command_failure = s.command->Finish();
    if (!command_failure.empty()) failure = command_failure;
  } else if (s.file) {
    if (failure.empty()) failure = s.file->Close();
  } else if (s.buffer->ReaderLeft()) {
    standard_output_reader_left = true;
  }
  s.stream.setstate(std::ios::badbit);
  if (!failure.empty())
    KALDI_ERR << "Cannot write " << s.name << ": " << failure << ".";
}

void ReadFrom(const std::string &rxfilename,
              const std::function<void(std::istream &)> &read) {
  Input input(rxfilename);
  if (!IsStandardStream(rxfilename)) MarkAsOneObject(input.Stream());
  try {
    read(input.Stream());
  } catch (const std::exception &) {
    internal::RethrowReadError(&input,
                               "Reading " + internal::InputName(rxfilename));
  }
  input.Close();
}

void WriteTo(const std::string &wxfilename,
             const std::function<void(std::ostream &)> &write) {
  Output output(wxfilename);
  try {
    write(output.Stream());
  } catch (const std::exception &) {
    if (!output.Stream()) output.Close();
    RethrowWithContext("Writing " + internal::OutputName(wxfilename));
  }
  output.Close();
}

std::pair<std::string, std::string> SplitRange(const std::string &rxfilename) {
  const size_t open = rxfilename.rfind('[');
  if (open == std::string::npos || !EndsWith(rxfilename, "]"))
    return {rxfilename, ""};
  std::string name = rxfilename.substr(0, open);
  if (!internal::ParseFileOffset(name) && Exists(rxfilename))
    return {rxfilename, ""};
  return {std::move(name),
          rxfilename.substr(open + 1, rxfilename.size() - open - 2)};
}

namespace internal {

std::optional<FileOffset> ParseFileOffset(const std::string &rxfilename) {
  const size_t colon = rxfilename.find_last_not_of("0123456789");
  int64 offset = 0;
  if (colon == std::string::npos || rxfilename[colon] != ':' ||
      !ParseNumber(std::string_view(rxfilename).substr(colon + 1), &offset))
    return std::nullopt;
  return FileOffset{rxfilename.substr(0, colon), offset};
}

std::optional<FileOffset> FindFileOffset(const std::string &rxfilename) {
  std::optional<FileOffset> place = ParseFileOffset(rxfilename);
  if (place && !Exists(place->path) && Exists(rxfilename)) place.reset();
  return place;
}

std::string InputName(const std::string &rxfilename) {
  if (IsStandardStream(rxfilename)) return "standard input";
  return rxfilename.find_first_of(" |") == std::string::npos
             ? rxfilename
             : "'" + rxfilename + "'";
}

std::string OutputName(const std::string &wxfilename) {
  return IsStandardStream(wxfilename) ? "standard output"
                                      : InputName(wxfilename);
}

void RethrowReadError(Input *input, const std::string &context) {
  try {
    if (input->Stream().rdbuf()->sgetc() == EOF) input->Close();
  } catch (const std::exception &) {
    RethrowWithContext(context);
  }
  RethrowWithContext(context);
}

bool StandardOutputReaderLeft() { return standard_output_reader_left; }

}  // namespace internal

}  // namespace cortado
}  // namespace kaldi
