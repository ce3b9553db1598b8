// What code written for Kaldi expects of this header.

#pragma once

#include "base/kaldi-common.h"
#include "matrix/kaldi-matrix.h"
#include "matrix/kaldi-vector.h"
