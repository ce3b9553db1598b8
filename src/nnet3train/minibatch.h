// An example of either kind, staged for the device, and the results that come
// back for it. Staging reuses the pinned memory of the last example.

#pragma once

#include <array>
#include <deque>
#include <string>
#include <vector>

#include "chain/chain-training.h"
#include "chain/packed-supervision.h"
#include "nnet3/nnet-computation-options.h"
#include "nnet3train/frame-objective.h"
#include "nnet3train/nnet-chain-example.h"
#include "nnet3train/staged-inputs.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

struct StagingOptions {
  NnetComputationOptions computation;
  // For chain examples: each output NAME also has one called NAME-xent.
  bool has_xent_outputs = false;
  bool applies_deriv_weights = false;
  // As in chain2: the loader sends the key "...?lang=L" to "output-L", and a
  // key without a language to "output-default".
  bool names_outputs_by_language = false;
};

// Sums over the frames of one output.
struct OutputScore {
  std::string name;
  double weight = 0;
  double objective = 0;
  double l2_term = 0;

  void Add(const OutputScore &other);
  // "objective", or "objective + l2 = sum", each divided by the weight.
  std::string PerFrame() const;
};

// The weight of frames, and of those whose best output is the target's, by the
// target's best column.
struct AccuracyCounts {
  std::vector<double> total, correct;
};

// Backstitch evaluates a minibatch twice.
constexpr int kMaxPasses = 2;

struct ChainTarget {
  std::string name;
  size_t port = 0;  // that of NAME-xent, if there is one, comes next
  bool has_xent = false;
  chain::PackedSupervision supervision;
  PinnedBuffer<chain::ChainStats> stats;  // by pass
};

struct FrameTarget {
  std::string name;
  size_t port = 0;
  ObjectiveType type = kLinear;
  int32 rows = 0;
  int32 cols = 0;
  PinnedBuffer<int32> row_starts;
  PinnedBuffer<TargetElement> elements;
  PinnedBuffer<FrameScore> scores;  // by pass, then row

  int32 NumElements() const { return row_starts.Data()[rows]; }
  // Adds those of the first pass.
  void CountAccuracy(AccuracyCounts *counts) const;
};

struct Minibatch {
  // These throw if the example does not fit the network.
  void Stage(DeviceKind kind, const Nnet &nnet, const StagingOptions &options,
             const NnetExample &example);
  void Stage(DeviceKind kind, const Nnet &nnet, const StagingOptions &options,
             const NnetChainExample &example);

  // Once `done` is reached. Warns of a chain objective that failed.
  std::vector<OutputScore> Scores(int pass) const;

  std::string key;
  int64 number = 0;  // its place in the table, from 0
  PlanRequest request;
  StagedInputs inputs;
  std::deque<ChainTarget> chain_targets;
  std::deque<FrameTarget> frame_targets;
  PinnedBuffer<float> change_norms;  // of the update, by pass
  Event done;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
