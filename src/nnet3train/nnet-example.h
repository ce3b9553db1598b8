// Examples for frame-level training, and the parts that chain examples share.

#pragma once

#include <iosfwd>
#include <string>
#include <vector>

#include "matrix/general-matrix.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

// Names one row of an input or output.
struct Index {
  int32 n = 0;  // the sequence within the minibatch
  int32 t = 0;  // the frame
  int32 x = 0;  // spare; zero in all recipes

  bool operator==(const Index &other) const {
    return n == other.n && t == other.t && x == other.x;
  }
  bool operator!=(const Index &other) const { return !(*this == other); }
};

void ReadIndexVector(std::istream &is, bool binary,
                     std::vector<Index> *indexes);
void WriteIndexVector(std::ostream &os, bool binary,
                      const std::vector<Index> &indexes);

// The values for an input node, or the targets for an output node. Merged
// examples are sequence-major: all rows of n = 0, then those of n = 1.
struct NnetIo {
  std::string name;
  std::vector<Index> indexes;  // one per row; Read() checks this
  GeneralMatrix features;

  NnetIo() = default;
  // One sequence, with row r at frame first_t + r * t_stride.
  NnetIo(std::string node_name, int32 first_t, GeneralMatrix rows,
         int32 t_stride = 1);

  void Read(std::istream &is, bool binary);
  void Write(std::ostream &os, bool binary) const;
};

// One chunk, or a minibatch of them.
struct NnetExample {
  std::vector<NnetIo> io;

  void Read(std::istream &is, bool binary);
  void Write(std::ostream &os, bool binary) const;
};

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
