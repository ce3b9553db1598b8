// Cuts utterances into the chunks that become training examples.

#pragma once

#include <string>
#include <vector>

#include "base/random.h"
#include "util/options-itf.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

struct ExampleGenerationConfig {
  int32 left_context = 0;
  int32 right_context = 0;
  int32 left_context_initial = -1;
  int32 right_context_final = -1;
  std::string num_frames = "1";
  int32 num_frames_overlap = 0;
  int32 frame_subsampling_factor = 1;

  void Register(OptionsItf *options);
};

// Times are input frames, and multiples of the subsampling factor.
struct ChunkTimeInfo {
  int32 first_frame;
  int32 num_frames;
  int32 left_context;
  int32 right_context;
  // For each output frame, one over the number of chunks that have it.
  std::vector<float> output_weights;
};

class UtteranceSplitter {
 public:
  // Throws, naming the flag, if `config` makes no sense.
  explicit UtteranceSplitter(const ExampleGenerationConfig &config);

  // Any number of chunks of the first size and at most two of the others, with
  // gaps or overlaps spread between them. None if the utterance is too short.
  // The sizes follow std::rand(), and the places `rng`.
  std::vector<ChunkTimeInfo> Split(int32 num_frames, Rng *rng) const;
  // One chunk for the whole utterance, of the nearest size. Throws unless that
  // adds or drops only a few frames.
  ChunkTimeInfo Whole(int32 num_frames) const;

 private:
  // These count output frames.
  std::vector<int32> ChooseSizes(int32 length) const;
  double Span(const std::vector<int32> &sizes) const;
  ChunkTimeInfo Chunk(int32 first, int32 size, bool is_first,
                      bool is_last) const;

  const ExampleGenerationConfig config_;
  std::vector<int32> sizes_;  // empty for whole utterances
  double overlap_ratio_ = 0;
};

// What became of a table's utterances, for the lines that chain2's scripts
// read.
class ChunkTally {
 public:
  // No chunks means that the utterance could not be used.
  void Add(const std::vector<ChunkTimeInfo> &chunks);
  // Returns the program's exit status.
  int Log() const;

 private:
  int64 num_done_ = 0, num_failed_ = 0, num_chunks_ = 0, num_frames_ = 0;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
