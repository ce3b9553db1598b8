// All the iterations of chain training, in one process.

#pragma once

#include <string>
#include <vector>

#include "cudamatrix/gpu-startup.h"
#include "nnet3train/example-evaluation.h"
#include "nnet3train/nnet-training.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

// A line of the schedule, such as
//   iteration number=3 learning-rate=0.002 max-param-change=2
//   minibatch-size=64,32
//     archives=1,2 frame-shifts=0,1 average=true diagnose=true keep=false
//     shrink=1 edits='set-dropout-proportion name=* proportion=0.1'
// It reads NUMBER.raw and writes the next. There is a job for each archive.
struct ScheduledIteration {
  int32 number = 0;
  float learning_rate = 0;
  float max_param_change = 0;
  float shrink = 1;  // multiplies the parameters first
  std::string minibatch_size;
  std::vector<int32> archives, frame_shifts;
  bool average = true;   // else the best job wins
  bool diagnose = true;  // scores the result on the diagnostic sets
  bool keep = true;      // else NUMBER.raw is removed once the next is written
  std::string edits;
};

std::vector<ScheduledIteration> ReadSchedule(const std::string &rxfilename);

struct ChainScheduleRunner {
  ComputeDevice device;
  const ChainSetup &chain;
  StagingOptions staging;
  NnetTrainerOptions trainer;
  std::string egs_dir, model_dir;

  // Appends a line for each iteration to objectives.tsv: its number and the
  // objectives of training, of the training sample and of the held-out sample.
  void Run(const std::vector<ScheduledIteration> &schedule, Nnet nnet) const;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
