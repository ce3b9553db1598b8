// The iterations of chain training, in one process or shared among several.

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

// The processes that run one schedule meet in the model's folder. Number 0
// joins each iteration's jobs, and gets the fewest of them: none, if there are
// more workers than jobs. The parameters do not depend on any of this. The last
// bits of the layers' statistics do, until nnet3-chain-combine computes them
// anew.
struct ChainWorker {
  int32 number = 0, num_workers = 1;
  int32 num_threads = 0;
  int32 gpu_jobs = 1;

  void Register(OptionsItf *options);
  // Throws, naming the flag, if a value is out of range.
  void Check() const;
  bool Leads() const { return number == 0; }
  bool Trains(size_t job) const {
    return (job + 1) % num_workers == static_cast<size_t>(number);
  }
  // The iterations in which it has something to do.
  std::vector<ScheduledIteration> ShareOf(
      std::vector<ScheduledIteration> schedule) const;
  // NUMBER.raw, once it is there.
  Nnet AwaitModel(const std::string &model_dir, int32 iteration) const;
};

struct ChainScheduleRunner {
  ComputeDevice device;
  const ChainSetup &chain;
  StagingOptions staging;
  NnetTrainerOptions trainer;
  ChainWorker worker;
  std::string egs_dir, model_dir;

  // Takes the worker's share, and the model that it starts from. The leader
  // appends a line for each iteration to objectives.tsv: its number and the
  // objectives of training, of the training sample and of the held-out sample.
  void Run(const std::vector<ScheduledIteration> &schedule, Nnet nnet) const;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
