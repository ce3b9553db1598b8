// Decodes any number of whole recordings, in bounded memory.

#pragma once

#include <functional>
#include <optional>
#include <string>

#include "cudadecoder/streaming-search.h"
#include "cudamatrix/gpu-startup.h"
#include "cudapipeline/batch-decoder.h"
#include "feat/endpoint-rules.h"
#include "util/bounded-queue.h"

namespace kaldi {
inline namespace cortado {

struct OfflinePipelineOptions {
  BatchDecoderOptions decoder;
  int32 max_batch_size = 400;
  int32 num_worker_threads = -1;
  // With this or with silence weighting, recordings are decoded as streams.
  bool reset_on_endpoint = false;
  OnlineEndpointConfig endpoint_rules = {};
  ChannelBudget stream_budget = {};

  void Register(OptionsItf *options);
  // The flags of the last three.
  void RegisterStreaming(OptionsItf *options);
  // Streams are never cut into pieces.
  bool DecodesAsStreams(const RecognizerModels &models) const;
};

// Batches go to a few streams, so that one batch's network runs beside
// another's search. Each utterance's result passes two steps: the first on any
// of the worker threads, the second in the order of the input.
using InOrderStep = std::function<void()>;
using WorkerStep =
    std::function<InOrderStep(const std::string &key, SearchResult result)>;

// Takes from `recordings` until it is closed, and returns when all are done.
// On an error it closes `recordings` and throws.
void RunOfflinePipeline(const ComputeDevice &device,
                        const RecognizerModels &models,
                        const BatchDecoder::GraphSource &graph,
                        const OfflinePipelineOptions &options,
                        BoundedQueue<Recording> *recordings,
                        const WorkerStep &finish);

}  // namespace cortado
}  // namespace kaldi
