// Kaldi's path for this header.

#pragma once

#include "base/kaldi-common.h"
#include "device/cu-device.h"
#include "kaldicompat/cuda-allocator.h"
