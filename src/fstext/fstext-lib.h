// Kaldi's path for these headers.

#pragma once

#include <fst/fstlib.h>

#include "fstext/fstext-utils.h"
#include "fstext/kaldi-fst-io.h"
#include "fstext/lattice-weight.h"
