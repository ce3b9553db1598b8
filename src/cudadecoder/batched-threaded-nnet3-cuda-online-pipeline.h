// Kaldi's path for these headers.

#pragma once

#include "base/kaldi-common.h"
#include "device/cu-device.h"
#include "feat/wave-reader.h"
#include "kaldicompat/cuda-allocator.h"
#include "kaldicompat/cuda-decoder.h"
#include "kaldicompat/cuda-online-pipeline.h"
#include "util/common-utils.h"
