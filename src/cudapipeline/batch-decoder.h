// Audio or features to raw lattices, a batch of whole recordings at a time, on
// one stream.

#pragma once

#include <vector>

#include "cudadecoder/batched-search.h"
#include "cudafeat/batched-front-end.h"
#include "cudapipeline/recording.h"
#include "nnet3plan/chunk-options.h"
#include "online2/recognizer-models.h"

namespace kaldi {
inline namespace cortado {

struct BatchDecoderOptions {
  nnet3::NnetChunkOptions chunks;
  BatchedSearchOptions search;
  // Each chunk's i-vector is from the audio up to its end, not from all of it.
  bool use_online_features = false;

  void Register(OptionsItf *options);
};

// One thread at a time.
class BatchDecoder {
 public:
  // What the decoders of one device share.
  using Network = std::shared_ptr<const nnet3::NnetForward::Model>;
  // `stream` must outlive the result.
  static Network UploadAndWait(const Stream &stream, MatmulPrecision precision,
                               const RecognizerModels &models,
                               const BatchDecoderOptions &options);

  // Called when the graph is first needed, and may wait for it.
  using GraphSource = std::function<const SearchGraph &()>;
  // Called once. It may run beside the next batch's Decode(), but not beside
  // another of its kind.
  using Collect = std::function<std::vector<SearchResult>()>;

  // `models` and the graph must outlive this object.
  BatchDecoder(DeviceKind kind, Network network, const RecognizerModels &models,
               GraphSource graph, const BatchDecoderOptions &options);

  // Decodes each recording's first channel, which must be at the features'
  // sample rate, and releases its audio or its features. The result brings the
  // lattices to the host, those of pieces with their seams.
  Collect Decode(Span<Recording> recordings);

 private:
  struct Utterance {
    FrameRows features;
    int32 first_ivector;
    int32 num_outputs;
    bool is_cut_off = false;
  };
  struct Inputs {
    std::vector<Utterance> utterances;
    MatrixView<float> features, ivectors;
  };
  Inputs ComputeInputs(const std::vector<WaveData> &recordings);
  Inputs UploadInputs(Span<Recording> recordings);
  // Queues the upload of `parts`, one after another; they may go on return.
  template <typename Value>
  void UploadJoined(const std::vector<Span<const Value>> &parts, Value *to);
  template <typename Sample>
  DeviceBuffer<Sample> UploadSamples(const std::vector<WaveData> &recordings,
                                     size_t total);
  // Scores and searches outputs `first` to `first + count - 1` of each
  // utterance.
  void Advance(const Inputs &inputs, int32 first, int32 count,
               std::vector<SearchChannel> *channels);
  BatchedSearch &Search();
  MatrixView<float> Reserve(int32 rows, int32 cols, const char *owner,
                            DeviceBuffer<float> *buffer);

  const BatchDecoderOptions options_;
  const Stream stream_;
  const OnlineNnet2FeaturePipelineInfo &feature_info_;
  std::optional<BatchedFrontEnd> front_end_;  // made for the first audio
  nnet3::NnetForward network_;
  const GraphSource graph_;
  std::optional<BatchedSearch> search_;
  int32 outputs_per_chunk_;
  DeviceBuffer<float> features_, ivectors_, scores_;
  struct Staging {
    PinnedBuffer<char> bytes;
    Event uploaded;
  } staging_[2];
};

}  // namespace cortado
}  // namespace kaldi
