// Kaldi's path for this header.

#pragma once

#include "cudapipeline/kaldi-postprocessor.h"
