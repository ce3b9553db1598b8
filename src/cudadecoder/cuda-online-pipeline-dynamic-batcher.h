// Kaldi's path for these headers.

#pragma once

#include "cudadecoder/batched-threaded-nnet3-cuda-online-pipeline.h"
#include "kaldicompat/cuda-dynamic-batcher.h"
