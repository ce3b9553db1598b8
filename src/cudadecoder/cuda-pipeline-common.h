// Kaldi's path for this header.

#pragma once

#include "cudapipeline/pipeline-result.h"
