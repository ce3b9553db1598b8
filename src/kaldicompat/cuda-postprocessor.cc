#include "kaldicompat/cuda-postprocessor.h"

#include "lat/lattice-postprocessor.h"

namespace kaldi {
inline namespace cortado {

namespace cuda_decoder {

void LatticePostprocessorConfig::Register(OptionsItf *options) {
  wip_opts.Register(options);
  mbr_opts.Register(options);
  RegisterPostprocessorFlags(
      options,
      {&word_boundary_rxfilename, &max_expand, &acoustic_scale, &lm_scale,
       &acoustic2lm_scale, &lm2acoustic_scale, &word_ins_penalty});
}

struct LatticePostprocessor::Steps {
  FlatLatticePostprocessor all;
};

LatticePostprocessor::LatticePostprocessor(LatticePostprocessorConfig config)
    : config_(std::move(config)) {}

LatticePostprocessor::~LatticePostprocessor() = default;

void LatticePostprocessor::SetTransitionInformation(
    const TransitionModel *model) {
  const kaldi::LatticePostprocessorConfig config{
      {config_.lm_scale, config_.acoustic_scale, config_.acoustic2lm_scale,
       config_.lm2acoustic_scale},
      config_.word_ins_penalty,
      config_.max_expand,
      config_.word_boundary_rxfilename,
      config_.wip_opts,
      config_.mbr_opts};
  steps_ = std::make_unique<Steps>(Steps{{config, *model}});
}

void LatticePostprocessor::SetResult(const std::string &key,
                                     FlatLattice lattice, int types,
                                     CudaPipelineResult *result) const {
  const bool wants_ctm = (types & CudaPipelineResult::RESULT_TYPE_CTM) != 0;
  if (!steps_ || (wants_ctm && !(frame_shift_ > 0)))
    KALDI_ERR << "The lattice postprocessor needs SetTransitionInformation() "
                 "and SetDecoderFrameShift() first.";
  steps_->all.Apply(key, &lattice);
  if ((types & CudaPipelineResult::RESULT_TYPE_LATTICE) != 0)
    result->SetLatticeResult(ToCompactLattice(lattice));
  if (!wants_ctm) return;
  CTMResult ctm;
  for (const SpokenWord &word : steps_->all.TimedWords(std::move(lattice))) {
    ctm.words.push_back(word.word);
    ctm.conf.push_back(word.confidence);
    ctm.times_seconds.emplace_back(frame_shift_ * word.begin,
                                   frame_shift_ * word.end);
  }
  result->SetCTMResult(std::move(ctm));
}

bool LatticePostprocessor::GetPostprocessedLattice(
    const CompactLattice &lattice, CompactLattice *processed) const {
  CudaPipelineResult result;
  SetResult("a lattice", ToFlatLattice(lattice),
            CudaPipelineResult::RESULT_TYPE_LATTICE, &result);
  *processed = *result.GetLatticeResult();
  return processed->NumStates() > 0;
}

bool LatticePostprocessor::GetCTM(const CompactLattice &lattice,
                                  CTMResult *ctm) const {
  CudaPipelineResult result;
  SetResult("a lattice", ToFlatLattice(lattice),
            CudaPipelineResult::RESULT_TYPE_CTM, &result);
  *ctm = std::move(*result.GetCTMResult());
  return lattice.NumStates() > 0;
}

}  // namespace cuda_decoder

}  // namespace cortado
}  // namespace kaldi
