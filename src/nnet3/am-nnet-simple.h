// Kaldi's path for this header.

#pragma once

#include "nnet3am/am-nnet-simple.h"
