// Command lines and config files. Every program also takes --config, --help,
// --print-args and --verbose.

#pragma once

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "base/kaldi-error.h"
#include "util/options-itf.h"

namespace kaldi {
inline namespace cortado {

class ParseOptions final : public OptionsItf {
 public:
  // `usage` says what the program does, its arguments, and gives an example.
  explicit ParseOptions(std::string usage);
  ~ParseOptions() override;

  void Register(const std::string &name, Target target,
                const std::string &help) override;
  void RegisterIgnored(const std::string &name, Value default_value) override;
  void RegisterUnsupported(const std::string &name, Value default_value,
                           const std::string &remedy) override;
  // Withdraws a registered flag, so that giving it is an error.
  void DisableOption(const std::string &name);

  // Sets the program name and applies --config files, then the other flags.
  // --help prints the usage and ends RunProgram with status 0.
  void Read(int argc, const char *const *argv);
  void ReadConfigFile(const std::string &filename);
  // As --name=value would.
  void Set(const std::string &name, const std::string &value);

  // Read(), then returns the arguments. Fewer than `min` or more than `max`
  // prints the usage and ends RunProgram with status 1.
  std::vector<std::string> Arguments(int argc, const char *const *argv, int min,
                                     int max);

  // The same for kRequired arguments and kOptional more, empty if left out.
  template <int kRequired, int kOptional = 0>
  std::array<std::string, kRequired + kOptional> Positional(
      int argc, const char *const *argv) {
    std::vector<std::string> given =
        Arguments(argc, argv, kRequired, kRequired + kOptional);
    std::array<std::string, kRequired + kOptional> result;
    for (size_t i = 0; i < given.size(); ++i) result[i].swap(given[i]);
    return result;
  }

  int NumArgs() const;
  // `position` counts from 1. GetOptArg returns "" past the end.
  std::string GetArg(int position) const;
  std::string GetOptArg(int position) const;
  // Whether the command line or a config file set this flag.
  bool WasGiven(const std::string &name) const;
  void PrintUsage() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Fills an options struct that has Register(OptionsItf *) from a config file.
template <typename Options>
void ReadConfigFromFile(const std::string &filename, Options *options) {
  ParseOptions po("");
  options->Register(&po);
  po.ReadConfigFile(filename);
}

}  // namespace cortado
}  // namespace kaldi
