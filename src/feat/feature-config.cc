#include "feat/feature-config.h"

#include "util/parse-options.h"

namespace kaldi {
inline namespace cortado {

namespace {

template <typename Options>
Options ReadChecked(const std::string &config_filename) {
  Options options;
  if (!config_filename.empty()) ReadConfigFromFile(config_filename, &options);
  try {
    const FeatureSpec checked(options);
    return options;
  } catch (...) {
    RethrowWithContext(config_filename);
  }
}

}  // namespace

MfccOptions ReadMfccOptions(const std::string &config_filename) {
  return ReadChecked<MfccOptions>(config_filename);
}

FeatureSpec ReadFeatureSpec(const std::string &type,
                            const std::string &config_filename) {
  if (type == "mfcc") return FeatureSpec(ReadMfccOptions(config_filename));
  if (type == "fbank")
    return FeatureSpec(ReadChecked<FbankOptions>(config_filename));
  if (type == "plp")
    return FeatureSpec(ReadChecked<PlpOptions>(config_filename));
  KALDI_ERR << "--feature-type=" << type
            << " is not supported; use mfcc, fbank or plp.";
}

}  // namespace cortado
}  // namespace kaldi
