#include "recognizer/model-folder.h"

#include <fstream>

#include "device/cu-device.h"
#include "nnet3am/chain-defaults.h"
#include "recognizer/folder-options.h"

namespace kaldi {
inline namespace cortado {

namespace {

void SetAll(const ModelFlags::List &flags, ParseOptions *parser) {
  for (const auto &[name, value] : flags) parser->Set(name, value);
}

// Vosk's settings are those of Kaldi's incremental decoder.
void RegisterVoskTuning(OptionsItf *options) {
  for (const char *name :
       {"determinize-max-delay", "determinize-min-chunk-size",
        "determinize-max-active", "prune-interval"})
    options->RegisterIgnored(name, 0);
  options->RegisterIgnored("hash-ratio", 2.0);
  options->RegisterUnsupported("beam-delta", 0.5, "remove it");
}

// What Vosk has in its code rather than in a folder.
void SetVoskSettings(const FolderLayout &layout, ParseOptions *parser) {
  const bool is_flat = layout.kind == FolderLayout::kVoskFlat;
  const std::string conf = is_flat ? "" : "conf/";
  if (!layout.Find(conf + "pitch.conf").empty())
    SetAll(
        {{"add-pitch", "true"}, {"online-pitch-config", conf + "pitch.conf"}},
        parser);
  const std::string type = layout.Find(conf + "mfcc.conf").empty() &&
                                   !layout.Find(conf + "fbank.conf").empty()
                               ? "fbank"
                               : "mfcc";
  layout.Require(conf + type + ".conf");
  SetAll({{"feature-type", type},
          {type + "-config", conf + type + ".conf"},
          {"min-active", "200"}},
         parser);
  // An empty file of CMVN options leaves them at their defaults.
  if (const std::string stats =
          is_flat ? "global_cmvn.stats" : "am/global_cmvn.stats";
      !layout.Find(stats).empty())
    SetAll({{"global-cmvn-stats", stats}, {"cmvn-config", "/dev/null"}},
           parser);
  if (is_flat)
    SetAll({{"beam", "13"},
            {"lattice-beam", "6"},
            {"max-active", "7000"},
            {"frame-subsampling-factor", "3"},
            {"endpoint.silence-phones", "1:2:3:4:5:6:7:8:9:10"}},
           parser);
}

OnlineIvectorExtractionConfig VoskIvectors(const FolderLayout &layout) {
  OnlineIvectorExtractionConfig config;
  config.max_count = 100;
  config.ivector_extractor_rxfilename = layout.Require("ivector/final.ie");
  config.diag_ubm_rxfilename = layout.Require("ivector/final.dubm");
  config.lda_mat_rxfilename = layout.Require("ivector/final.mat");
  config.global_cmvn_stats_rxfilename =
      layout.Require("ivector/global_cmvn.stats");
  config.splice_config_rxfilename = layout.Require("ivector/splice.conf");
  config.cmvn_config_rxfilename = layout.Require("ivector/online_cmvn.conf");
  return config;
}

// Those that belong to no word. Kaldi's lang folders begin with silence.
std::string SilencePhones(const std::string &word_boundaries) {
  std::string list;
  if (!word_boundaries.empty()) {
    const WordBoundaryInfo info({}, word_boundaries);
    for (size_t phone = 0; phone < info.phone_to_type.size(); ++phone)
      if (info.phone_to_type[phone] == WordBoundaryInfo::kNonWordPhone)
        list += (list.empty() ? "" : ":") + std::to_string(phone);
  }
  return list.empty() ? "1" : list;
}

// Vosk prefers the graph's own table, and Kaldi's scripts words.txt.
SymbolMap ReadWords(const GraphFiles &files, bool prefers_embedded) {
  if (!prefers_embedded && !files.words.empty()) return SymbolMap(files.words);
  const std::string &graph = files.hclg.empty() ? files.grammar : files.hclg;
  SymbolMap embedded = SymbolMap::EmbeddedIn(graph);
  if (!embedded.Empty()) return embedded;
  if (files.words.empty())
    KALDI_ERR << graph << " has no symbol table of its own, and there is no "
              << "words.txt beside it; copy the one that it was made with.";
  return SymbolMap(files.words);
}

}  // namespace

ModelFolder::ModelFolder(const std::string &folder, const ModelFlags &flags) {
  const FolderLayout layout(folder);
  const bool is_vosk = layout.kind != FolderLayout::kKaldi;
  ParseOptions parser("");
  FolderOptions options;
  options.Register(&parser);
  bool tensor_cores = false, tf32_compute = false;
  RegisterTensorFloat32Flags(&parser, &tensor_cores, &tf32_compute);
  RegisterVoskTuning(&parser);
  SetAll(flags.defaults, &parser);
  if (is_vosk) SetVoskSettings(layout, &parser);
  if (std::string factor;
      std::ifstream(layout.Find("frame_subsampling_factor")) >> factor)
    parser.Set("frame-subsampling-factor", factor);
  if (!layout.settings.empty()) parser.ReadConfigFile(layout.settings);
  SetAll(flags.given, &parser);
  const auto set_by_default = [&](const char *flag, const std::string &value) {
    if (!parser.WasGiven(flag)) parser.Set(flag, value);
  };
  const auto if_given = [&](const char *flag, bool value) {
    return parser.WasGiven(flag) ? std::optional(value) : std::nullopt;
  };
  precision =
      DecodingPrecision(if_given("cuda-use-tensor-cores", tensor_cores),
                        if_given("cuda-use-tf32-compute", tf32_compute));

  files = GraphFiles(layout, options.graph_folder);
  set_by_default("endpoint.silence-phones",
                 SilencePhones(files.word_boundaries));
  const bool has_vosk_ivectors =
      is_vosk && !layout.Find("ivector/final.ie").empty();
  if (has_vosk_ivectors) {
    weights_silence_only_on_cpu =
        !parser.WasGiven("ivector-silence-weighting.silence-weight");
    set_by_default("ivector-silence-weighting.silence-weight", "0.001");
    set_by_default(
        "ivector-silence-weighting.silence-phones",
        options.config.decoder_opts.endpointing_config.silence_phones);
  }
  OnlineNnet2FeaturePipelineInfo features(options.config.feature_opts,
                                          layout.path);
  if (has_vosk_ivectors && !features.use_ivectors)
    features.UseIvectors(VoskIvectors(layout), layout.Find("ivector"));
  features.features.frame_opts.allow_downsample = true;
  features.features.frame_opts.allow_upsample = true;
  models.emplace(std::move(features), layout.acoustic_model);

  if (nnet3::IsChainModel(models->acoustic) &&
      !parser.WasGiven("frame-subsampling-factor")) {
    KALDI_WARN << folder << " has a chain model but no file "
               << "frame_subsampling_factor, so that is taken to be 3.";
    parser.Set("frame-subsampling-factor", "3");
  }
  if (options.config.compute_opts.frame_subsampling_factor > 1)
    set_by_default("acoustic-scale", "1");
  nnet3::WarnOfChainDefaults(parser, models->acoustic, layout.acoustic_model);
  if (files.hclg.empty() && !parser.WasGiven("widen-beam-below"))
    set_by_default("min-active", "200");
  config = options.config;
  config.CheckAndFixConfigs();

  symbols = ReadWords(files, is_vosk);
  postprocessing.word_boundary_rxfilename = files.word_boundaries;
  postprocessing.mbr_options.decode_mbr = is_vosk;
  if (is_vosk) lm_weight = 0.9f;
  if (const std::string unused = layout.Find("rnnlm"); !unused.empty())
    KALDI_WARN << unused << " is not used, since Cortado has no RNNLM "
               << "rescoring; expect somewhat more errors than with it.";
}

}  // namespace cortado
}  // namespace kaldi
