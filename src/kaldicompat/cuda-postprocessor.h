// lat/lattice-postprocessor.h with the names and types of Kaldi's pipelines.

#pragma once

#include <memory>
#include <string>

#include "kaldicompat/pipeline-result.h"
#include "lat/sausages.h"
#include "lat/word-align-lattice.h"
#include "util/parse-options.h"

namespace kaldi {
inline namespace cortado {

namespace cuda_decoder {

struct LatticePostprocessorConfig {
  std::string word_boundary_rxfilename;
  MinimumBayesRiskOptions mbr_opts;
  WordBoundaryInfoNewOpts wip_opts;
  BaseFloat max_expand = 0;
  BaseFloat acoustic_scale = 1, lm_scale = 1, acoustic2lm_scale = 0,
            lm2acoustic_scale = 0;
  BaseFloat word_ins_penalty = 0;

  void Register(OptionsItf *options);
};

// Once it is set up, any number of threads may share one.
class LatticePostprocessor {
 public:
  explicit LatticePostprocessor(LatticePostprocessorConfig config);
  ~LatticePostprocessor();

  // A pipeline calls both. `model` must outlive this object's use.
  void SetTransitionInformation(const TransitionModel *model);
  void SetDecoderFrameShift(BaseFloat seconds) { frame_shift_ = seconds; }

  // Both are false for an empty lattice.
  bool GetPostprocessedLattice(const CompactLattice &lattice,
                               CompactLattice *processed) const;
  bool GetCTM(const CompactLattice &lattice, CTMResult *ctm) const;

  // `types` are CudaPipelineResult's. Warnings name `key`.
  void SetResult(const std::string &key, FlatLattice lattice, int types,
                 CudaPipelineResult *result) const;

 private:
  struct Steps;
  const LatticePostprocessorConfig config_;
  std::unique_ptr<Steps> steps_;
  BaseFloat frame_shift_ = 0;
};

template <typename Pipeline>
void LoadAndSetLatticePostprocessor(const std::string &config_filename,
                                    Pipeline *pipeline) {
  LatticePostprocessorConfig config;
  ReadConfigFromFile(config_filename, &config);
  pipeline->SetLatticePostprocessor(
      std::make_shared<LatticePostprocessor>(config));
}

}  // namespace cuda_decoder

}  // namespace cortado
}  // namespace kaldi
