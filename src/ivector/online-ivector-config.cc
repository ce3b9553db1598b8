#include "ivector/online-ivector-config.h"

#include "util/kaldi-io.h"
#include "util/parse-options.h"

namespace kaldi {
inline namespace cortado {

namespace {

const std::string &Required(const std::string &filename, const char *flag) {
  if (filename.empty())
    KALDI_ERR << "Online i-vectors need " << flag
              << "; it is usually set in conf/ivector_extractor.conf.";
  return filename;
}

void CheckOptions(const OnlineIvectorOptions &options) {
  if (options.ivector_period < 1 || options.num_gselect < 1)
    KALDI_ERR << "--ivector-period and --num-gselect must be at least 1.";
  if (!(options.min_post >= 0 && options.min_post < 0.5f))
    KALDI_ERR << "--min-post=" << options.min_post
              << " must be at least 0 and below 0.5.";
  if (!(options.posterior_scale > 0 && options.posterior_scale <= 1))
    KALDI_ERR << "--posterior-scale=" << options.posterior_scale
              << " must be above 0 and at most 1.";
  if (!(options.max_count >= 0 && options.max_remembered_frames >= 0))
    KALDI_ERR
        << "--max-count and --max-remembered-frames must not be negative.";
}

void CheckModelsFit(const OnlineIvectorExtractionConfig &config,
                    const OnlineIvectorExtractionInfo &info) {
  const char *remedy = "; take all the files from one extractor's directory.";
  if (!TransformAccepts(info.lda_mat, info.ExpectedFeatureDim() *
                                          info.splice_opts.NumFrames()))
    KALDI_ERR << config.lda_mat_rxfilename << " has " << info.lda_mat.NumCols()
              << " columns but " << config.splice_config_rxfilename
              << " splices " << info.splice_opts.NumFrames() << " frames and "
              << config.global_cmvn_stats_rxfilename << " has dimension "
              << info.ExpectedFeatureDim() << remedy;
  if (!AllFinite(info.lda_mat.Elements()))
    KALDI_ERR << config.lda_mat_rxfilename << " holds an infinity or NaN.";
  if (info.lda_mat.NumRows() != info.diag_ubm.Dim())
    KALDI_ERR << config.lda_mat_rxfilename << " gives dimension "
              << info.lda_mat.NumRows() << " but " << config.diag_ubm_rxfilename
              << " takes " << info.diag_ubm.Dim() << remedy;
  if (info.diag_ubm.Dim() != info.extractor.FeatDim() ||
      info.diag_ubm.NumGauss() != info.extractor.NumGauss())
    KALDI_ERR << config.diag_ubm_rxfilename << " has "
              << info.diag_ubm.NumGauss() << " Gaussians of dimension "
              << info.diag_ubm.Dim() << " but "
              << config.ivector_extractor_rxfilename << " has "
              << info.extractor.NumGauss() << " of dimension "
              << info.extractor.FeatDim() << remedy;
  if (info.extractor.HasIvectorDependentWeights())
    KALDI_ERR << config.ivector_extractor_rxfilename
              << " cannot be used online; train it with --use-weights=false.";
}

}  // namespace

void OnlineIvectorExtractionConfig::Register(OptionsItf *options) {
  options->Register("lda-matrix", &lda_mat_rxfilename,
                    "Transform of the spliced features (final.mat)");
  options->Register("global-cmvn-stats", &global_cmvn_stats_rxfilename,
                    "CMVN statistics of the extractor's training data");
  options->Register("cmvn-config", &cmvn_config_rxfilename,
                    "File of apply-cmvn-online's flags, for the extractor");
  options->Register("splice-config", &splice_config_rxfilename,
                    "File of splice-feats's flags, for the extractor");
  options->Register("diag-ubm", &diag_ubm_rxfilename,
                    "GMM that assigns frames to Gaussians (final.dubm)");
  options->Register("ivector-extractor", &ivector_extractor_rxfilename,
                    "The i-vector model (final.ie)");
  options->Register("online-cmvn-iextractor", &online_cmvn_iextractor,
                    "Gather statistics from normalised features too, as "
                    "posteriors always are");
  options->Register("ivector-period", &ivector_period,
                    "Frames from one i-vector to the next");
  options->Register("num-gselect", &num_gselect,
                    "Most Gaussians that share a frame");
  options->Register("min-post", &min_post,
                    "Drop Gaussians with a smaller share of a frame than this");
  options->Register("posterior-scale", &posterior_scale,
                    "Weight of a frame against the prior");
  options->Register("max-count", &max_count,
                    "Most weight that the data can have, in frames times "
                    "--posterior-scale; 0 for no limit");
  options->Register("use-most-recent-ivector", &use_most_recent_ivector,
                    "Estimate whenever asked, not once each --ivector-period");
  options->Register(
      "greedy-ivector-extractor", &greedy_ivector_extractor,
      "Use every frame received so far, even beyond the one asked for");
  options->Register("max-remembered-frames", &max_remembered_frames,
                    "Most frames' worth of statistics that pass to the "
                    "speaker's next utterance");
}

OnlineIvectorExtractionInfo::OnlineIvectorExtractionInfo(
    const OnlineIvectorExtractionConfig &config)
    : OnlineIvectorOptions(config) {
  CheckOptions(config);
  if (greedy_ivector_extractor && !use_most_recent_ivector) {
    KALDI_WARN << "--greedy-ivector-extractor=true implies "
                  "--use-most-recent-ivector=true";
    use_most_recent_ivector = true;
  }
  ReadKaldiObject(Required(config.lda_mat_rxfilename, "--lda-matrix"),
                  &lda_mat);
  global_cmvn_stats = ReadGlobalCmvnStats(
      Required(config.global_cmvn_stats_rxfilename, "--global-cmvn-stats"));
  ReadConfigFromFile(Required(config.cmvn_config_rxfilename, "--cmvn-config"),
                     &cmvn_opts);
  ReadConfigFromFile(
      Required(config.splice_config_rxfilename, "--splice-config"),
      &splice_opts);
  ReadKaldiObject(Required(config.diag_ubm_rxfilename, "--diag-ubm"),
                  &diag_ubm);
  ReadKaldiObject(
      Required(config.ivector_extractor_rxfilename, "--ivector-extractor"),
      &extractor);
  cmvn_opts.Check();
  splice_opts.Check();
  CheckModelsFit(config, *this);
}

}  // namespace cortado
}  // namespace kaldi
