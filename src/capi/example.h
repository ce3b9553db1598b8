#pragma once

#include "nnet3train/nnet-chain-example.h"

struct cortado_example {
  struct Input {
    std::string name;
    kaldi::int32 first_time;
    kaldi::Matrix<float> values;  // all frames of each sequence in turn
  };

  std::string key;
  std::vector<Input> inputs;
  kaldi::nnet3::NnetChainSupervision output;
};
