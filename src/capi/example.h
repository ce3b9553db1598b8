#pragma once

#include <map>

#include "nnet3train/nnet-chain-example.h"

struct cortado_example {
  const kaldi::nnet3::NnetChainSupervision &Output() const {
    return stored.outputs[0];
  }

  std::string key;
  kaldi::nnet3::NnetChainExample stored;
  // The compressed inputs that have been asked for, by number.
  mutable std::map<kaldi::int32, kaldi::Matrix<float>> expanded = {};
};
