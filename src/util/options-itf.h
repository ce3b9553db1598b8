// What an options struct needs in order to declare its flags.

#pragma once

#include <string>
#include <variant>

#include "base/kaldi-types.h"

namespace kaldi {
inline namespace cortado {

class OptionsItf {
 public:
  using Target = std::variant<bool *, int32 *, uint32 *, int64 *, float *,
                              double *, std::string *>;
  using Value = std::variant<bool, int32, double, std::string>;

  virtual ~OptionsItf() = default;

  // Binds --name to `target`, whose current value is the default.
  virtual void Register(const std::string &name, Target target,
                        const std::string &help) = 0;

  // Accepts a Kaldi flag that only tunes speed or memory and has no counterpart
  // here. Never use this for a flag that changes results.
  virtual void RegisterIgnored(const std::string &name,
                               Value default_value) = 0;

  // Accepts a Kaldi flag at its default only; any other value is an error that
  // names the flag and gives `remedy`.
  virtual void RegisterUnsupported(const std::string &name, Value default_value,
                                   const std::string &remedy) = 0;
};

// Registers flags with `parent` as --prefix.name. May be a temporary.
class PrefixedOptions final : public OptionsItf {
 public:
  PrefixedOptions(const std::string &prefix, OptionsItf *parent)
      : prefix_(prefix + "."), parent_(parent) {}

  void Register(const std::string &name, Target target,
                const std::string &help) override {
    parent_->Register(prefix_ + name, target, help);
  }
  void RegisterIgnored(const std::string &name, Value default_value) override {
    parent_->RegisterIgnored(prefix_ + name, default_value);
  }
  void RegisterUnsupported(const std::string &name, Value default_value,
                           const std::string &remedy) override {
    parent_->RegisterUnsupported(prefix_ + name, default_value, remedy);
  }

 private:
  std::string prefix_;
  OptionsItf *parent_;
};

}  // namespace cortado
}  // namespace kaldi
