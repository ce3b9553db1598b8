#include "feat/feature-config.h"

#include "util/parse-options.h"

namespace kaldi {
inline namespace cortado {

namespace {

template <typename Options>
FeatureSpec ReadSpec(const std::string &config_filename) {
  Options options;
  if (!config_filename.empty()) ReadConfigFromFile(config_filename, &options);
  try {
    return FeatureSpec(options);
  } catch (...) {
    RethrowWithContext(config_filename);
  }
}

}  // namespace

FeatureSpec ReadFeatureSpec(const std::string &type,
                            const std::string &config_filename) {
  if (type == "mfcc") return ReadSpec<MfccOptions>(config_filename);
  if (type == "fbank") return ReadSpec<FbankOptions>(config_filename);
  if (type == "plp") return ReadSpec<PlpOptions>(config_filename);
  KALDI_ERR << "--feature-type=" << type
            << " is not supported; use mfcc, fbank or plp.";
}

}  // namespace cortado
}  // namespace kaldi
