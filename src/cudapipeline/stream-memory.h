// How many streams fit in a GPU's memory, found without a GPU: the pipeline's
// parts are made, at a GPU's sizes, in host memory that is hardly touched.

#pragma once

#include <iosfwd>
#include <string>
#include <utility>
#include <vector>

#include "cudapipeline/online-config.h"
#include "device/allocator-options.h"
#include "online2/recognizer-models.h"

namespace kaldi {
inline namespace cortado {

struct StreamMemory {
  // What is taken once, largest first.
  std::vector<std::pair<std::string, size_t>> owners;
  size_t fixed_bytes = 0, bytes_for_a_stream = 0;
  int64 num_streams = 0;
};

// For `available_bytes` besides the CUDA context. `config` has been checked.
// Throws OutOfMemoryError if not even the fixed part fits.
StreamMemory EstimateStreamMemory(const RecognizerModels &models,
                                  const FlatFst &graph,
                                  const OnlinePipelineConfig &config,
                                  MatmulPrecision precision,
                                  const CuAllocatorOptions &allocator_options,
                                  size_t available_bytes);

// For --cuda-memory-limit, or else for cards of common sizes.
void ReportStreamMemory(const RecognizerModels &models, const FlatFst &graph,
                        const OnlinePipelineConfig &config,
                        MatmulPrecision precision, std::ostream &os);

}  // namespace cortado
}  // namespace kaldi
