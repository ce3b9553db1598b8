// What a recogniser has heard. Times are seconds from the start of its audio.

#pragma once

#include <string>
#include <vector>

#include "base/kaldi-types.h"

namespace kaldi {
inline namespace cortado {

struct RecognizedWord {
  std::string word;
  double start = 0, end = 0;
  // Its posterior in the lattice; 1 in a partial result or an alternative.
  float confidence = 1;
};

struct Alternative {
  std::string text;
  // Minus the cost of its path, so larger is better.
  double score = 0;
  std::vector<RecognizedWord> words;
};

// The speech between two endpoints.
struct RecognizedSegment {
  std::string text;
  double start = 0, end = 0;
  std::vector<RecognizedWord> words;
  // If they were asked for: best first, and at least one.
  std::vector<Alternative> alternatives;
  // If it was asked for: as in a binary archive, after the key and its space.
  std::string lattice;
  bool is_last = false;
  // If not empty, the stream has ended here, without the rest.
  std::string error;
  // What --max-channel-mem cost, as in SegmentResult.
  int32 num_narrowings = 0;
  bool was_cut = false;
};

// Consecutive segments as one, without a lattice. Its alternatives differ only
// within the last segment that has words.
RecognizedSegment Joined(std::vector<RecognizedSegment> segments);

// The reply to one part of a stream.
struct Heard {
  // Those that ended in it.
  std::vector<RecognizedSegment> segments;
  // The best path so far of the segment in progress, if it was asked for.
  std::string partial;
  std::vector<RecognizedWord> partial_words;
  // Whether an endpoint rule holds for it now; known only with a partial
  // result.
  bool at_endpoint = false;
};

}  // namespace cortado
}  // namespace kaldi
