// The inputs of an example, in the order and the memory that a plan reads.

#pragma once

#include <string>
#include <vector>

#include "device/device-buffer.h"
#include "nnet3plan/plan-request.h"
#include "nnet3train/nnet-example.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

class Nnet;
class NnetRunner;

// Where the rows of an example's matrix go in a time-major one.
struct TimeMajorLayout {
  // Throws, naming the node, unless every sequence has the same times.
  TimeMajorLayout(const std::string &node_name,
                  const std::vector<Index> &indexes);

  int32 num_sequences = 0;
  Times times;
  std::vector<int32> rows;  // one for each index
};

// Throws, listing the network's own, if it has no such input or output.
int32 FindPortNode(const Nnet &nnet, const std::string &name);

// Appends the port to `ports`. Throws if its number of sequences differs from
// that of the request's earlier ports.
void AddPort(const Nnet &nnet, int32 node, const TimeMajorLayout &layout,
             PlanRequest *request, std::vector<Port> *ports);

class StagedInputs {
 public:
  // Starts a new request with those of `io` that name an input node. Throws if
  // one does not fit the network or is not finite.
  PlanRequest Stage(DeviceKind kind, const Nnet &nnet,
                    const std::vector<NnetIo> &io);

  // To the plan that `runner` has prepared. Do not stage again before the
  // stream has passed this point.
  void Upload(const Stream &stream, const NnetRunner &runner) const;

 private:
  PinnedBuffer<float> values_;
  std::vector<MatrixView<float>> matrices_;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
