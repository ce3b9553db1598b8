// Copying, shuffling and sampling tables of examples. Example is NnetExample or
// NnetChainExample.

#pragma once

#include <string>
#include <vector>

#include "base/span.h"
#include "util/options-itf.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

struct NnetExample;
struct NnetChainExample;

struct ExampleCounts {
  int64 read = 0;
  int64 written = 0;
  int64 failed = 0;
};

struct ExampleCopyOptions {
  bool random = false;
  int32 srand = 0;
  float keep_proportion = 1;
  int32 frame_shift = 0;
  int32 left_context = -1;
  int32 right_context = -1;
  std::string weights_rspecifier;
  std::string outputs_rspecifier;
  std::string frame;  // for NnetExample only; not among Register()'s flags

  void Register(OptionsItf *options);
};

// Edits each example and deals it to one of `wspecifiers`.
template <typename Example>
ExampleCounts CopyExampleTable(const ExampleCopyOptions &options,
                               const std::string &rspecifier,
                               Span<const std::string> wspecifiers);

struct ExampleShuffleOptions {
  int32 buffer_size = 0;
  int32 srand = 0;

  void Register(OptionsItf *options);
};

// With a buffer, each example takes a random slot and pushes out the one that
// was there, so output starts long before the buffer is full.
template <typename Example>
ExampleCounts ShuffleExampleTable(const ExampleShuffleOptions &options,
                                  const std::string &rspecifier,
                                  const std::string &wspecifier);

struct ExampleSubsetOptions {
  int32 n = 1000;
  bool randomize_order = true;
  int32 srand = 0;

  void Register(OptionsItf *options);
};

// Writes a uniform sample, holding only that in memory.
template <typename Example>
ExampleCounts SubsetExampleTable(const ExampleSubsetOptions &options,
                                 const std::string &rspecifier,
                                 const std::string &wspecifier);

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
