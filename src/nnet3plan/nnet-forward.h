// Runs a trained network, in test mode, on batches of chunks of speech.

#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/span.h"
#include "cudamatrix/blas.h"
#include "matrix/matrix-view.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

class Nnet;

struct NnetForwardOptions {
  std::string output_name = "output";
  int32 frame_subsampling_factor = 1;
  MatmulPrecision precision = MatmulPrecision::kFloat32;
  // If not empty, their logarithms are subtracted from the outputs.
  std::vector<float> priors = {};
  // Not even the rounding of a chunk's outputs depends on the others. Where
  // that needs it, every batch is padded to one size.
  bool fixed_batch_size = false;
};

// Frames beyond the context that a chunk needs, for optional inputs to use.
struct ExtraContext {
  int32 left = 0;
  int32 right = 0;

  bool operator!=(const ExtraContext &other) const {
    return left != other.left || right != other.right;
  }
};

// Consecutive output frames of one utterance.
struct NnetChunk {
  // Where the utterance lies in the feature matrix. Context beyond it repeats
  // its first or last frame.
  int32 first_feature_row;
  int32 num_feature_rows;
  // The utterance's input frame at which the first output is wanted.
  int32 first_frame;
  int32 ivector_row;  // not used if the network takes no i-vector
  int32 first_output_row;
  int32 num_outputs;
};

class NnetForward {
 public:
  // What objects on any streams of one device may share.
  struct Model;
  // Copies what it needs of `nnet`. `stream` must outlive the result.
  static std::shared_ptr<const Model> UploadAndWait(
      const Stream &stream, const Nnet &nnet,
      const NnetForwardOptions &options);

  // Throws if the network cannot compute the output from "input" and,
  // optionally, "ivector".
  NnetForward(const Stream &stream, std::shared_ptr<const Model> model);
  NnetForward(const Stream &stream, const Nnet &nnet,
              const NnetForwardOptions &options)
      : NnetForward(stream, UploadAndWait(stream, nnet, options)) {}
  ~NnetForward();

  int32 InputDim() const;
  int32 IvectorDim() const;  // 0 if there is no such input
  int32 OutputDim() const;
  int32 LeftContext() const;
  int32 RightContext() const;
  // The outputs of a chunk of `frames_per_chunk` input frames, rounded up to
  // suit the network and the subsampling.
  int32 OutputsPerChunk(int32 frames_per_chunk) const;

  // Queues any number of chunks without blocking. The matrices are in the
  // stream's memory, `chunks` on the host. Each chunk costs as much as
  // `outputs_per_chunk` outputs, the most it may ask for; each new value of
  // that is planned once, so use few.
  void Compute(MatrixView<const float> features,
               MatrixView<const float> ivectors, Span<const NnetChunk> chunks,
               int32 outputs_per_chunk, MatrixView<float> output,
               ExtraContext extra = {});

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
