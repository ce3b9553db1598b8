#include "recognizer/model-flags.h"

#include <unistd.h>

#include <algorithm>
#include <map>

#include "base/number-text.h"
#include "recognizer/folder-options.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

namespace {

// Passes flags on to a parser, and remembers where their values go.
class TargetRecorder final : public OptionsItf {
 public:
  explicit TargetRecorder(OptionsItf *parser) : parser_(parser) {}

  void Register(const std::string &name, Target target,
                const std::string &help) override {
    targets.emplace(name, target);
    parser_->Register(name, target, help);
  }
  // Only a folder's files need these, and they would crowd the help.
  void RegisterIgnored(const std::string & /*name*/, Value /*value*/) override {
  }
  void RegisterUnsupported(const std::string & /*name*/, Value /*value*/,
                           const std::string & /*remedy*/) override {}

  std::map<std::string, Target> targets;

 private:
  OptionsItf *parser_;
};

template <typename T>
std::string AsText(const T &value) {
  std::string text;
  if constexpr (std::is_same_v<T, std::string>) {
    text = value;
  } else if constexpr (std::is_integral_v<T>) {
    text = std::to_string(value);
  } else {
    AppendReal(value, std::numeric_limits<T>::max_digits10, &text);
  }
  return text;
}

}  // namespace

void MoveFlagsFirst(int argc, char **argv) {
  std::stable_partition(
      argv + 1, std::find(argv + 1, argv + argc, std::string_view("--")),
      [](const char *word) {
        return StartsWith(word, "--") && access(word, F_OK) != 0;
      });
}

struct ModelCommandLine::State {
  ParseOptions *parser;
  ModelFlags::List defaults;
  TargetRecorder recorder{parser};
  FolderOptions options = {};
};

ModelCommandLine::ModelCommandLine(ParseOptions *parser,
                                   ModelFlags::List defaults)
    : state_(new State{parser, std::move(defaults)}) {
  ParseOptions own("");
  state_->options.Register(&own);
  for (const auto &[name, value] : state_->defaults) own.Set(name, value);
  state_->options.Register(&state_->recorder);
}

ModelCommandLine::~ModelCommandLine() = default;

ModelFlags ModelCommandLine::Flags() const {
  ModelFlags flags{state_->defaults, {}};
  for (const auto &[name, target] : state_->recorder.targets)
    if (state_->parser->WasGiven(name))
      flags.given.emplace_back(
          name, std::visit([](auto *value) { return AsText(*value); }, target));
  return flags;
}

}  // namespace cortado
}  // namespace kaldi
