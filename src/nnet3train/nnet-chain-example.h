#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "chain/chain-supervision.h"
#include "nnet3train/nnet-example.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

// The supervision for one output node.
struct NnetChainSupervision {
  std::string name;
  // Time-major, with evenly spaced frames: element i * num_sequences + n is the
  // i'th frame of sequence n. Read() checks this.
  std::vector<Index> indexes;
  chain::Supervision supervision;
  // One per index, or empty for all ones.
  Vector<float> deriv_weights;

  void Read(std::istream &is, bool binary);
  void Write(std::ostream &os, bool binary) const;
};

// One chunk for chain training, or a minibatch of them.
struct NnetChainExample {
  std::vector<NnetIo> inputs;
  std::vector<NnetChainSupervision> outputs;

  void Read(std::istream &is, bool binary);
  void Write(std::ostream &os, bool binary) const;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
