// Kaldi's path for these headers.

#pragma once

#include "device/cu-allocator.h"
#include "kaldicompat/cuda-allocator.h"
