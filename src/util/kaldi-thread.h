// Kaldi's path for this header.

#pragma once

#include "util/thread-pool.h"
