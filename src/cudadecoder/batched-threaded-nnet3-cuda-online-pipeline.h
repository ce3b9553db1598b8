// Kaldi's path for these headers.

#pragma once

#include "base/kaldi-common.h"
#include "cudadecoder/cuda-decoder.h"
#include "cudapipeline/kaldi-online-pipeline.h"
#include "device/cu-device.h"
#include "feat/wave-reader.h"
#include "util/common-utils.h"
