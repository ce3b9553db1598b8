// Audio to raw lattices, a batch of whole recordings at a time, on one stream.

#pragma once

#include <vector>

#include "cudadecoder/batched-search.h"
#include "cudafeat/batched-front-end.h"
#include "cudapipeline/segmentation.h"
#include "feat/wave-reader.h"
#include "nnet3plan/chunk-options.h"
#include "recognizer/recognizer-models.h"

namespace kaldi {
inline namespace cortado {

struct BatchDecoderOptions {
  nnet3::NnetChunkOptions chunks;
  BatchedSearchOptions search;
  // Each chunk's i-vector is from the audio up to its end, not from all of it.
  bool use_online_features = false;

  void Register(OptionsItf *options);
};

struct SearchResult {
  SearchChannel::Status status = SearchChannel::Status::kNoPath;
  bool reached_final = false;
  RawLattice lattice;
  SegmentPlace place = {};
  // If so, its key gains its start.
  bool is_segment = false;
  // False for all but the last of the results that one input gives.
  bool ends_input = true;
  // If not empty, why there is no lattice.
  std::string error = {};
};

// One thread at a time.
class BatchDecoder {
 public:
  // `models` and `graph` must outlive this object.
  BatchDecoder(DeviceKind kind, MatmulPrecision precision,
               const RecognizerModels &models, const SearchGraph &graph,
               const BatchDecoderOptions &options);

  // Decodes each recording's first channel, which must be at the features'
  // sample rate.
  std::vector<SearchResult> Decode(std::vector<WaveData> recordings);

 private:
  struct Utterance {
    FrameRows features;
    int32 first_ivector;
    int32 num_outputs;
  };
  struct Inputs {
    std::vector<Utterance> utterances;
    MatrixView<float> features, ivectors;
  };
  Inputs ComputeInputs(const std::vector<WaveData> &recordings);
  // Uploads the recordings, one after another.
  template <typename Sample>
  DeviceBuffer<Sample> UploadSamples(const std::vector<WaveData> &recordings,
                                     size_t total);
  // Scores and searches outputs `first` to `first + count - 1` of each
  // utterance.
  void Advance(const Inputs &inputs, int32 first, int32 count,
               std::vector<SearchChannel> *channels);
  MatrixView<float> Reserve(int32 rows, int32 cols, const char *owner,
                            DeviceBuffer<float> *buffer);

  const BatchDecoderOptions options_;
  const Stream stream_;
  BatchedFrontEnd front_end_;
  nnet3::NnetForward network_;
  BatchedSearch search_;
  int32 outputs_per_chunk_;
  DeviceBuffer<float> features_, ivectors_, scores_;
  struct Staging {
    PinnedBuffer<char> bytes;
    Event uploaded;
  } staging_[2];
};

}  // namespace cortado
}  // namespace kaldi
