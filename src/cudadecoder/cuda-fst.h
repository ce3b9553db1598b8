// Kaldi's path for this header.

#pragma once

#include "kaldicompat/cuda-fst.h"
