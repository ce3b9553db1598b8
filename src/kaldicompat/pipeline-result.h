// A segment's result, as Kaldi's pipelines deliver it.

#pragma once

#include <functional>
#include <iosfwd>
#include <string>
#include <utility>
#include <vector>

#include "lat/kaldi-lattice.h"

namespace kaldi {
inline namespace cortado {

namespace cuda_decoder {

// One entry in each for each word. Times count from the segment's start.
struct CTMResult {
  std::vector<BaseFloat> conf;
  std::vector<int32> words;
  std::vector<std::pair<BaseFloat, BaseFloat>> times_seconds;
};

class CudaPipelineResult {
 public:
  // They may be combined with |.
  static constexpr int RESULT_TYPE_LATTICE = 1;
  static constexpr int RESULT_TYPE_CTM = 2;

  int32 GetResultType() const { return types_; }
  // False after an error.
  bool HasValidResult() const { return types_ != 0; }
  const std::string &GetError() const { return error_; }
  int32 GetSegmentID() const { return segment_id_; }
  bool IsLastSegment() const { return is_last_; }
  // From the stream's start. The second keeps its precision over months.
  BaseFloat GetTimeOffsetSeconds() const {
    return static_cast<BaseFloat>(offset_);
  }
  double GetExactTimeOffsetSeconds() const { return offset_; }
  // These throw if the result has no such part.
  CompactLattice *GetLatticeResult();
  CTMResult *GetCTMResult();

  void SetLatticeResult(CompactLattice &&lattice);
  void SetCTMResult(CTMResult &&ctm);
  void SetError(std::string error);
  void SetTimeOffsetSeconds(double seconds) { offset_ = seconds; }
  void SetSegmentID(int id) { segment_id_ = id; }
  void SetAsLastSegment() { is_last_ = true; }

 private:
  void Require(int type, const char *name) const;

  int32 types_ = 0;
  CompactLattice lattice_;
  CTMResult ctm_;
  std::string error_;
  double offset_ = 0;
  int32 segment_id_ = 0;
  bool is_last_ = false;
};

struct SegmentedLatticeCallbackParams {
  std::vector<CudaPipelineResult> results;
};
using SegmentedResultsCallback =
    std::function<void(SegmentedLatticeCallbackParams &)>;
using LatticeCallback = std::function<void(CompactLattice &)>;

// Both skip a result with an error, with a warning. With `print_offsets`, each
// key ends with "-" and its segment's start in seconds.
void WriteLattices(std::vector<CudaPipelineResult> &results,
                   const std::string &key, bool print_offsets,
                   CompactLatticeWriter &writer);
// With `use_segment_offsets`, times count from the stream's start.
void MergeSegmentsToCTMOutput(std::vector<CudaPipelineResult> &results,
                              const std::string &key, std::ostream &os,
                              const fst::SymbolTable *word_syms = nullptr,
                              bool use_segment_offsets = true);

}  // namespace cuda_decoder

}  // namespace cortado
}  // namespace kaldi
