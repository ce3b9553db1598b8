// Kaldi's path for this header.

#pragma once

#include "ivector/online-feature-config.h"
