// What code written for Kaldi expects of this header.

#pragma once

#include "cudamatrix/cu-matrix.h"
#include "cudamatrix/cu-vector.h"
