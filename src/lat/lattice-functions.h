// Kaldi's path for these headers.

#pragma once

#include "base/kaldi-common.h"
#include "fstext/fstext-lib.h"
#include "lat/kaldi-lattice.h"
#include "lat/lattice-algorithms.h"
