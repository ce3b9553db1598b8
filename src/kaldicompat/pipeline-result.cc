#include "kaldicompat/pipeline-result.h"

#include <ostream>

#include "cudapipeline/segmentation.h"
#include "fstext/kaldi-fst-io.h"
#include "lat/ctm.h"

namespace kaldi {
inline namespace cortado {

namespace cuda_decoder {

namespace {

bool IsWorthWriting(const CudaPipelineResult &result, const std::string &key) {
  if (!result.HasValidResult())
    KALDI_WARN << "Segment " << result.GetSegmentID() << " of " << key
               << " has no result: " << result.GetError();
  return result.HasValidResult();
}

}  // namespace

void CudaPipelineResult::Require(int type, const char *name) const {
  if (!error_.empty()) KALDI_ERR << "The stream has no result: " << error_;
  if ((types_ & type) == 0)
    KALDI_ERR << "The result lacks that part; pass " << name
              << " to SetLatticeCallback().";
}

CompactLattice *CudaPipelineResult::GetLatticeResult() {
  Require(RESULT_TYPE_LATTICE, "RESULT_TYPE_LATTICE");
  return &lattice_;
}

CTMResult *CudaPipelineResult::GetCTMResult() {
  Require(RESULT_TYPE_CTM, "RESULT_TYPE_CTM");
  return &ctm_;
}

void CudaPipelineResult::SetLatticeResult(CompactLattice &&lattice) {
  types_ |= RESULT_TYPE_LATTICE;
  lattice_ = std::move(lattice);
}

void CudaPipelineResult::SetCTMResult(CTMResult &&ctm) {
  types_ |= RESULT_TYPE_CTM;
  ctm_ = std::move(ctm);
}

void CudaPipelineResult::SetError(std::string error) {
  types_ = 0;
  error_ = std::move(error);
}

void WriteLattices(std::vector<CudaPipelineResult> &results,
                   const std::string &key, bool print_offsets,
                   CompactLatticeWriter &writer) {
  for (CudaPipelineResult &result : results)
    if (IsWorthWriting(result, key))
      writer.Write(print_offsets
                       ? SegmentKey(key, result.GetExactTimeOffsetSeconds())
                       : key,
                   *result.GetLatticeResult());
}

void MergeSegmentsToCTMOutput(std::vector<CudaPipelineResult> &results,
                              const std::string &key, std::ostream &os,
                              const fst::SymbolTable *word_syms,
                              bool use_segment_offsets) {
  for (CudaPipelineResult &result : results) {
    if (!IsWorthWriting(result, key)) continue;
    const CTMResult &ctm = *result.GetCTMResult();
    CtmFormat format = BatchedCtmFormat(1);
    format.start_seconds =
        use_segment_offsets ? result.GetExactTimeOffsetSeconds() : 0;
    for (size_t i = 0; i < ctm.words.size(); ++i)
      os << CtmLine(format, key, ctm.times_seconds[i],
                    word_syms ? SpellerOf(*word_syms)(ctm.words[i])
                              : std::to_string(ctm.words[i]),
                    ctm.conf[i]);
  }
}

}  // namespace cuda_decoder

}  // namespace cortado
}  // namespace kaldi
