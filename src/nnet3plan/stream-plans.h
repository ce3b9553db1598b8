// What a network computes for each chunk of a stream, and what it keeps for the
// next.

#pragma once

#include <algorithm>
#include <vector>

#include "nnet3plan/plan-request.h"
#include "nnet3plan/scoring-nnet.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

// Times count from each chunk's first output. A request's inputs are the new
// frames, the new i-vectors if any, and the histories; its outputs are the
// scores and the next histories. The last request serves all later chunks.
struct StreamPlans {
  StreamPlans(const Nnet &nnet, const NnetForwardOptions &options,
              int32 frames_per_chunk, int32 extra_left_context);

  const PlanRequest &RequestAfter(int64 num_chunks) const {
    return requests[std::min<size_t>(num_chunks, requests.size() - 1)];
  }

  ScoringNnet model;
  int32 chunk_size;
  std::vector<PlanRequest> requests;

 private:
  PlanRequest NewInputsFrom(int32 first_frame, bool is_first) const;
  // The values that `request` knows and `next` could want, in the times of the
  // second.
  std::vector<Port> KnownAfter(const PlanRequest &request) const;
  void KeepHistories(PlanRequest *request, PlanRequest *next) const;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
