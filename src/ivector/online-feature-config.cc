#include "ivector/online-feature-config.h"

#include <fstream>

#include "feat/feature-config.h"
#include "util/kaldi-io.h"
#include "util/parse-options.h"

namespace kaldi {
inline namespace cortado {

namespace {

FeatureSpec ReadChosenFeatures(const OnlineNnet2FeaturePipelineConfig &config,
                               const MfccOptions &mfcc_opts) {
  std::string chosen;
  for (const auto &[type, file] : {std::pair("mfcc", config.mfcc_config),
                                   std::pair("fbank", config.fbank_config),
                                   std::pair("plp", config.plp_config)}) {
    if (type == config.feature_type)
      chosen = file;
    else if (!file.empty())
      KALDI_WARN << "--" << type << "-config has no effect with --feature-type="
                 << config.feature_type;
  }
  return config.feature_type == "mfcc"
             ? FeatureSpec(mfcc_opts)
             : ReadFeatureSpec(config.feature_type, chosen);
}

// Pitch is tracked at the rate that the audio has, whatever the file says.
PitchConfig ReadPitchConfig(const std::string &filename,
                            const FrameExtractionOptions &frames) {
  PitchConfig config;
  if (!filename.empty()) ReadConfigFromFile(filename, &config);
  config.tracking.samp_freq = frames.samp_freq;
  try {
    config.Check();
    if (config.tracking.frame_shift_ms != frames.frame_shift_ms)
      KALDI_ERR << "Pitch needs the --frame-shift of the other features, "
                << frames.frame_shift_ms << ".";
    return config;
  } catch (...) {
    RethrowWithContext("--online-pitch-config=" + filename);
  }
}

std::string PlacedInFolder(const std::string &folder, const std::string &name) {
  std::string usual = name.front() == '/' ? name : folder + '/' + name;
  if (std::ifstream(usual)) return usual;
  for (size_t slash = name.find('/'); slash != std::string::npos;
       slash = name.find('/', slash + 1))
    if (std::ifstream(folder + name.substr(slash)))
      return folder + name.substr(slash);
  return usual;
}

void PlaceInFolder(const std::string &folder,
                   std::initializer_list<std::string *> names) {
  for (std::string *name : names)
    if (!folder.empty() && !name->empty() && name->back() != '|')
      *name = PlacedInFolder(folder, *name);
}

MfccOptions ReadMfccIfChosen(OnlineNnet2FeaturePipelineConfig config,
                             const std::string &folder) {
  PlaceInFolder(folder, {&config.mfcc_config});
  return ReadMfccOptions(config.feature_type == "mfcc" ? config.mfcc_config
                                                       : "");
}

}  // namespace

void OnlineSilenceWeightingConfig::Register(OptionsItf *options) {
  options->Register(
      "silence-phones", &silence_phones_str,
      "Ids of the phones whose frames get --silence-weight, such as 1:2:3");
  options->Register("silence-weight", &silence_weight,
                    "Weight of silent frames in i-vector statistics");
  options->Register("max-state-duration", &max_state_duration,
                    "If positive, staying this many frames on one transition "
                    "also counts as silence");
}

void OnlineNnet2FeaturePipelineConfig::Register(OptionsItf *options) {
  options->Register("feature-type", &feature_type, "mfcc, fbank or plp");
  options->Register("plp-config", &plp_config,
                    "File of compute-plp-feats's feature flags");
  options->Register("mfcc-config", &mfcc_config,
                    "File of compute-mfcc-feats's feature flags");
  options->Register("fbank-config", &fbank_config,
                    "File of compute-fbank-feats's feature flags");
  options->Register("cmvn-config", &cmvn_config,
                    "File of apply-cmvn-online's flags; without it the "
                    "network's input is not normalised");
  options->Register(
      "global-cmvn-stats", &global_cmvn_stats_rxfilename,
      "CMVN statistics of the network's training data, for --cmvn-config");
  options->Register("ivector-extraction-config", &ivector_extraction_config,
                    "File of ivector-extract-online2's flags; without it there "
                    "are no i-vectors");
  options->Register("add-pitch", &add_pitch,
                    "Append pitch to the network's features");
  options->Register(
      "online-pitch-config", &online_pitch_config,
      "File of compute-and-process-kaldi-pitch-feats's flags, for --add-pitch");

  PrefixedOptions prefixed("ivector-silence-weighting", options);
  silence_weighting_config.Register(&prefixed);
}

OnlineNnet2FeaturePipelineInfo::OnlineNnet2FeaturePipelineInfo(
    OnlineNnet2FeaturePipelineConfig config, const std::string &folder)
    : mfcc_opts(ReadMfccIfChosen(config, folder)),
      use_cmvn(!config.cmvn_config.empty()),
      silence_weighting_config(config.silence_weighting_config) {
  PlaceInFolder(
      folder, {&config.fbank_config, &config.plp_config, &config.cmvn_config,
               &config.global_cmvn_stats_rxfilename,
               &config.online_pitch_config, &config.ivector_extraction_config});
  features = ReadChosenFeatures(config, mfcc_opts);
  if (config.add_pitch)
    pitch = ReadPitchConfig(config.online_pitch_config, features.frame_opts);
  else if (!config.online_pitch_config.empty())
    KALDI_WARN
        << "--online-pitch-config has no effect without --add-pitch=true.";
  if (use_cmvn) {
    ReadConfigFromFile(config.cmvn_config, &cmvn_opts);
    cmvn_opts.Check();
    if (config.global_cmvn_stats_rxfilename.empty())
      KALDI_ERR << "--cmvn-config=" << config.cmvn_config
                << " needs --global-cmvn-stats too.";
    ReadKaldiObject(config.global_cmvn_stats_rxfilename, &global_cmvn_stats);
    try {
      CheckCmvnStats(global_cmvn_stats, FeatureDim(), true);
    } catch (...) {
      RethrowWithContext(config.global_cmvn_stats_rxfilename);
    }
  }
  if (!config.ivector_extraction_config.empty()) {
    OnlineIvectorExtractionConfig ivector_config;
    ReadConfigFromFile(config.ivector_extraction_config, &ivector_config);
    PlaceInFolder(folder, {&ivector_config.lda_mat_rxfilename,
                           &ivector_config.global_cmvn_stats_rxfilename,
                           &ivector_config.splice_config_rxfilename,
                           &ivector_config.cmvn_config_rxfilename,
                           &ivector_config.diag_ubm_rxfilename,
                           &ivector_config.ivector_extractor_rxfilename});
    UseIvectors(ivector_config, config.ivector_extraction_config);
  }
}

void OnlineNnet2FeaturePipelineInfo::UseIvectors(
    const OnlineIvectorExtractionConfig &config, const std::string &name) {
  use_ivectors = true;
  ivector_extractor_info = OnlineIvectorExtractionInfo(config);
  if (ivector_extractor_info.ExpectedFeatureDim() != features.dim)
    KALDI_ERR << "The features have dimension " << features.dim
              << " but the extractor of " << name << " takes "
              << ivector_extractor_info.ExpectedFeatureDim()
              << "; use the feature configuration that it was trained with.";
}

}  // namespace cortado
}  // namespace kaldi
