// Kaldi's path for this header.

#pragma once

#include "kaldicompat/pipeline-result.h"
