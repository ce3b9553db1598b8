#pragma once

#include <string>

#include "feat/feature-spec.h"

namespace kaldi {
inline namespace cortado {

// The features of `type` with the flags of a config file, which may be "".
// Errors name the file.
FeatureSpec ReadFeatureSpec(const std::string &type,
                            const std::string &config_filename);
// The flags alone, checked likewise.
MfccOptions ReadMfccOptions(const std::string &config_filename);

}  // namespace cortado
}  // namespace kaldi
