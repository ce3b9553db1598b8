// Plays recordings to a pipeline as live streams, and times their results.

#pragma once

#include <string>
#include <vector>

#include "cudapipeline/result-writer.h"

namespace kaldi {
inline namespace cortado {

class OnlinePipeline;

struct StreamSimulationOptions {
  int32 num_streams = 2000;
  bool print_hypotheses = false;
  bool print_partial_hypotheses = false;
  bool print_endpoints = false;
  bool real_time = true;
  // Otherwise a stream that finds no room is refused.
  bool waits_for_room = true;

  void Register(OptionsItf *options);
};

// Streams are numbered from 0, and take the recordings in turn, `iterations`
// times over. Those must be at the model's rate. If there is a `writer` it gets
// each stream's lattices, and writes those of the first iteration. Returns, for
// each stream without an error, the seconds from the end of its audio to its
// last result.
std::vector<double> SimulateStreams(const StreamSimulationOptions &options,
                                    const std::vector<Recording> &recordings,
                                    int32 iterations, OnlinePipeline *pipeline,
                                    ResultWriter *writer);

// In the lines that Kaldi logs. There must be at least one.
void LogLatencies(std::vector<double> seconds);

}  // namespace cortado
}  // namespace kaldi
