// Networks to and from strings.

#pragma once

#include <sstream>
#include <string>

#include "nnet3/nnet-nnet.h"

namespace kaldi {
inline namespace cortado {
namespace nnet3 {

inline Nnet NnetFromConfig(const std::string &config, uint64 seed = 0) {
  std::istringstream is(config);
  Nnet nnet;
  nnet.ReadConfig(is, seed);
  return nnet;
}

// For a component, a network or an acoustic model.
template <typename T>
std::string Serialized(const T &object, bool binary) {
  std::ostringstream os;
  object.Write(os, binary);
  return os.str();
}

template <typename T>
T Deserialized(const std::string &bytes, bool binary) {
  std::istringstream is(bytes);
  T object;
  object.Read(is, binary);
  return object;
}

}  // namespace nnet3
}  // namespace cortado
}  // namespace kaldi
