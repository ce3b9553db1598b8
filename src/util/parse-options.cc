#include "util/parse-options.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstdio>
#include <list>
#include <map>
#include <optional>
#include <type_traits>

#include "base/number-text.h"
#include "util/kaldi-io.h"
#include "util/program-exit.h"
#include "util/text-utils.h"

namespace kaldi {
inline namespace cortado {

namespace {

using Target = OptionsItf::Target;
using Value = OptionsItf::Value;

struct Flag {
  std::vector<Target> targets;  // several if options structs share the flag
  std::string help;
  std::optional<Value> only_value;
  std::string remedy;
  bool standard = false;
  bool given = false;
};

// "--name" or "--name=value".
struct Setting {
  std::string name;
  std::optional<std::string> value;
};

std::string Lowercase(std::string text) {
  for (char &c : text)
    c = static_cast<char>(std::tolower(static_cast<uint8>(c)));
  return text;
}

std::string NormalName(const std::string &name) {
  std::string normal = Lowercase(name);
  std::replace(normal.begin(), normal.end(), '_', '-');
  return normal;
}

Setting ParseSetting(std::string_view text) {
  text.remove_prefix(2);
  const size_t equals = text.find('=');
  Setting setting{NormalName(std::string(Trim(text.substr(0, equals)))), {}};
  if (equals != std::string_view::npos)
    setting.value = Trim(text.substr(equals + 1));
  return setting;
}

template <typename T>
void Assign(const Setting &setting, T *target) {
  const std::string text = setting.value.value_or("");
  const char *expected = nullptr;
  if constexpr (std::is_same_v<T, bool>) {
    const std::string word = Lowercase(setting.value.value_or("true"));
    *target = word == "true" || word == "t" || word == "1";
    if (!*target && word != "false" && word != "f" && word != "0")
      expected = "true or false";
  } else if constexpr (std::is_same_v<T, std::string>) {
    *target = text;
    if (!setting.value) expected = "a value after '='";
  } else if constexpr (std::is_integral_v<T>) {
    if (!ParseNumber(text, target))
      expected = std::is_signed_v<T> ? "an integer"
                                     : "an integer that is not negative";
  } else {
    if (!ParseNumber(text, target) || std::isnan(*target))
      expected = "a number";
  }
  if (expected)
    KALDI_ERR << "Invalid option --" << setting.name
              << (setting.value ? "=" : "") << text << "; it takes " << expected
              << ".";
}

template <typename T>
std::string DescribeDefault(const T &value) {
  if constexpr (std::is_same_v<T, bool>) {
    return std::string("bool, default = ") + (value ? "true" : "false");
  } else if constexpr (std::is_same_v<T, std::string>) {
    return "string, default = \"" + value + "\"";
  } else if constexpr (std::is_integral_v<T>) {
    return (std::is_signed_v<T> ? "int, default = " : "uint, default = ") +
           std::to_string(value);
  } else {
    std::string text =
        std::is_same_v<T, float> ? "float, default = " : "double, default = ";
    AppendReal(value, 6, &text);
    return text;
  }
}

// A default may have been registered as a float, and so rounded.
bool SameValue(const Value &a, const Value &b) {
  if (!std::holds_alternative<double>(a)) return a == b;
  return static_cast<float>(std::get<double>(a)) ==
         static_cast<float>(std::get<double>(b));
}

// So that a logged command line can be pasted into a shell.
std::string ShellQuoted(const std::string &word) {
  const bool plain =
      !word.empty() && std::all_of(word.begin(), word.end(), [](char c) {
        return std::isalnum(static_cast<uint8>(c)) ||
               std::string_view("_-+=:.,/@%").find(c) != std::string_view::npos;
      });
  if (plain) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? "'\\''" : std::string(1, c);
  return quoted + "'";
}

void PrintCommandLine(int argc, const char *const *argv) {
  std::string line;
  for (int i = 0; i < argc; ++i) line += ShellQuoted(argv[i]) + " ";
  std::fputs((line + "\n").c_str(), stderr);
}

}  // namespace

struct ParseOptions::State {
  Flag &Add(const std::string &name, Target target, const std::string &help) {
    Flag &flag = flags[NormalName(name)];
    if (flag.targets.empty())
      flag.help =
          help + " (" +
          std::visit([](auto *value) { return DescribeDefault(*value); },
                     target) +
          ")";
    flag.targets.push_back(target);
    return flag;
  }

  // Storage for a flag that the program does not read.
  Target Placeholder(Value value) {
    return std::visit([](auto &held) { return Target(&held); },
                      placeholders.emplace_back(std::move(value)));
  }

  void Apply(const Setting &setting) {
    const auto found = flags.find(setting.name);
    if (found == flags.end())
      KALDI_ERR << "Invalid option --" << setting.name
                << "; --help lists the options.";
    Flag &flag = found->second;
    flag.given = true;
    for (const Target &target : flag.targets)
      std::visit([&](auto *value) { Assign(setting, value); }, target);
    if (!flag.only_value) return;
    Value value = *flag.only_value;
    std::visit([&](auto &held) { Assign(setting, &held); }, value);
    if (!SameValue(value, *flag.only_value))
      KALDI_ERR << "The option --" << setting.name << "="
                << setting.value.value_or("true")
                << " is not supported: " << flag.remedy;
  }

  std::string ListFlags(const std::string &title, bool standard) const {
    constexpr size_t kNameWidth = 25;
    std::string list;
    for (const auto &[name, flag] : flags) {
      if (flag.standard != standard) continue;
      const size_t padding = kNameWidth - std::min(kNameWidth, name.size());
      list +=
          "  --" + name + std::string(padding, ' ') + " : " + flag.help + "\n";
    }
    return list.empty() ? "" : title + ":\n" + list + "\n";
  }

  std::string usage;
  std::map<std::string, Flag> flags;
  std::list<Value> placeholders;
  std::vector<std::string> arguments;
  std::string config;
  bool help = false;
  bool print_args = true;
  int32 verbose = 0;
};

ParseOptions::ParseOptions(std::string usage)
    : state_(std::make_unique<State>()) {
  State &s = *state_;
  s.usage = std::move(usage);
  s.Add("config", &s.config,
        "File of options, one --name=value a line; may be repeated");
  s.Add("help", &s.help, "Show this text");
  s.Add("print-args", &s.print_args, "Log the command line");
  s.Add("verbose", &s.verbose, "How much detail to log");
  for (auto &entry : s.flags) entry.second.standard = true;
}

ParseOptions::~ParseOptions() = default;

void ParseOptions::Register(const std::string &name, Target target,
                            const std::string &help) {
  state_->Add(name, target, help);
}

void ParseOptions::RegisterIgnored(const std::string &name,
                                   Value default_value) {
  state_->Add(name, state_->Placeholder(std::move(default_value)),
              "Accepted for compatibility; has no effect");
}

void ParseOptions::RegisterUnsupported(const std::string &name,
                                       Value default_value,
                                       const std::string &remedy) {
  Flag &flag = state_->Add(name, state_->Placeholder(default_value),
                           "Supported only at its default");
  flag.only_value = std::move(default_value);
  flag.remedy = remedy;
}

void ParseOptions::DisableOption(const std::string &name) {
  if (state_->flags.erase(NormalName(name)) == 0)
    KALDI_ERR << "There is no option --" << name
              << " to disable; register it first.";
}

void ParseOptions::Read(int argc, const char *const *argv) {
  State &s = *state_;
  if (argc > 0) {
    const std::string path = argv[0];
    SetProgramName(path.substr(path.rfind('/') + 1));
  }
  std::vector<Setting> settings;
  bool separator_seen = false;
  s.arguments.clear();
  for (int i = 1; i < argc; ++i) {
    const std::string_view word = argv[i];
    if (word == "--" && !separator_seen)
      separator_seen = true;
    else if (StartsWith(word, "--") && !separator_seen && s.arguments.empty())
      settings.push_back(ParseSetting(word));
    else
      s.arguments.emplace_back(word);
  }
  try {
    for (const Setting &setting : settings) {
      if (setting.name == "help" || setting.name == "config") s.Apply(setting);
      if (s.help) {
        PrintUsage();
        throw ProgramExit{0};
      }
      if (setting.name == "config" && !s.config.empty())
        ReadConfigFile(std::string(s.config));
    }
    for (const Setting &setting : settings) s.Apply(setting);
  } catch (const KaldiFatalError &) {
    PrintCommandLine(argc, argv);
    throw;
  }
  SetVerboseLevel(s.verbose);
  if (s.print_args) PrintCommandLine(argc, argv);
}

void ParseOptions::ReadConfigFile(const std::string &filename) {
  ReadFrom(filename, [&](std::istream &is) {
    LineReader lines(is);
    for (std::string line; lines.Next(&line);) {
      const std::string_view text =
          Trim(std::string_view(line).substr(0, line.find('#')));
      if (text.empty()) continue;
      try {
        if (!StartsWith(text, "--"))
          KALDI_ERR << "Expected --name=value but found " << Quoted(text)
                    << ".";
        state_->Apply(ParseSetting(text));
      } catch (const KaldiFatalError &) {
        RethrowWithContext("line " + std::to_string(lines.LineNumber()));
      }
    }
  });
}

void ParseOptions::Set(const std::string &name, const std::string &value) {
  state_->Apply({NormalName(name), value});
}

std::vector<std::string> ParseOptions::Arguments(int argc,
                                                 const char *const *argv,
                                                 int min, int max) {
  Read(argc, argv);
  if (NumArgs() >= min && NumArgs() <= max) return state_->arguments;
  PrintUsage();
  if (NumArgs() > 0)
    KALDI_LOG_AT(kLogError)
        << "Too " << (NumArgs() < min ? "few" : "many") << " arguments ("
        << NumArgs() << "); see the usage above. Options go before arguments.";
  throw ProgramExit{1};
}

int ParseOptions::NumArgs() const {
  return static_cast<int>(state_->arguments.size());
}

std::string ParseOptions::GetArg(int position) const {
  if (position < 1 || position > NumArgs())
    KALDI_ERR << "Argument " << position
              << " is missing; --help shows the usage.";
  return state_->arguments[position - 1];
}

std::string ParseOptions::GetOptArg(int position) const {
  return position <= NumArgs() ? GetArg(position) : "";
}

bool ParseOptions::WasGiven(const std::string &name) const {
  const auto found = state_->flags.find(NormalName(name));
  KALDI_ASSERT(found != state_->flags.end());
  return found->second.given;
}

void ParseOptions::PrintUsage() const {
  const std::string text = "\n" + std::string(Trim(state_->usage)) + "\n\n" +
                           state_->ListFlags("Options", false) +
                           state_->ListFlags("Standard options", true);
  std::fputs(text.c_str(), stderr);
}

}  // namespace cortado
}  // namespace kaldi
