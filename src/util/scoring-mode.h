#pragma once

#include <string>

#include "base/kaldi-error.h"
#include "util/parse-options.h"

namespace kaldi {
inline namespace cortado {

// The scoring programs' --mode: what becomes of a reference that has no
// hypothesis.
class ScoringMode {
 public:
  void Register(OptionsItf *options) {
    options->Register("mode", &mode_,
                      "A reference without a hypothesis is an error (strict), "
                      "is left out (present) or counts as deleted (all)");
  }

  void Check() const {
    if (mode_ != "strict" && mode_ != "present" && mode_ != "all")
      KALDI_ERR << "Invalid option --mode=" << mode_
                << "; choose strict, present or all.";
  }

  // Whether `key`, which `hypotheses` lacks, is scored. Throws if strict.
  bool CountsAbsent(const std::string &key,
                    const std::string &hypotheses) const {
    if (mode_ == "strict")
      KALDI_ERR << "There is no hypothesis for " << key << " in " << hypotheses
                << "; decode it, or use --mode=present or --mode=all.";
    return mode_ == "all";
  }

 private:
  std::string mode_ = "strict";
};

}  // namespace cortado
}  // namespace kaldi
